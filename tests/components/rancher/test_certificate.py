import base64

import pytest
from cryptography.hazmat.primitives.asymmetric import rsa
from cryptography.hazmat.primitives.serialization import PrivateFormat
from hypothesis import given
from hypothesis import strategies as st

from ranchstack.components import ServerCertificate
from ranchstack.components.rancher import certificate
from ranchstack.components.rancher.certificate import CertificateError
from tests.support.certificates import issue

HOST = "rancher.example.com"
ROOT = issue("root")
UPPER = issue("upper", ROOT)
LOWER = issue("lower", UPPER)
LEAF = issue("leaf", LOWER, hosts=["*.example.com"])
CHAIN = LEAF.pem + LOWER.pem + UPPER.pem
CLEAN = ServerCertificate(chain=CHAIN, key=LEAF.key_pem(), ca=ROOT.pem)


def checked(**changes):
    given = {"hostname": HOST, "certificate": CHAIN, "key": LEAF.key_pem(), "ca": ROOT.pem}
    return ServerCertificate.checked(**given | changes)


SAVED_AS = st.sampled_from(
    [
        str,
        lambda text: text.replace("\n", "\r\n"),
        lambda text: "\ufeff" + text,
        lambda text: text.replace("-----BEGIN", "Bag Attributes\n  friendlyName: x\n-----BEGIN"),
        lambda text: base64.encodebytes(text.encode()).decode(),
        lambda text: text.replace("\n", " "),
        str.strip,
    ]
)


@given(
    st.lists(st.sampled_from([ROOT, LOWER, LEAF]), max_size=3).flatmap(
        lambda extra: st.permutations([LEAF, LOWER, *extra])
    ),
    st.booleans(),
    SAVED_AS,
    st.sampled_from([PrivateFormat.PKCS8, PrivateFormat.TraditionalOpenSSL]),
)
def test_any_order_and_any_way_of_saving_gives_the_clean_result(bundle, upper_in_ca_file, save, form):
    in_bundle, in_ca = ("", UPPER.pem) if upper_in_ca_file else (UPPER.pem, "")
    text = in_bundle + "".join(one.pem for one in bundle)
    assert checked(certificate=save(text), ca=save(in_ca + ROOT.pem), key=save(LEAF.key_pem(form))) == CLEAN


def test_a_private_root_in_the_bundle_stands_for_the_ca_file():
    assert checked(certificate=CHAIN + ROOT.pem, ca=None) == CLEAN


def test_a_publicly_trusted_chain_has_no_ca_even_with_its_root_included(monkeypatch):
    monkeypatch.setattr(certificate, "_public_roots", lambda: [ROOT.certificate])
    assert checked(certificate=CHAIN + ROOT.pem, ca=None) == ServerCertificate(chain=CHAIN, key=CLEAN.key, ca=None)


@pytest.mark.parametrize("form", [PrivateFormat.PKCS8, PrivateFormat.TraditionalOpenSSL])
def test_an_rsa_key_is_accepted_in_either_format(form):
    leaf = issue("rsa", ROOT, hosts=[HOST], key=rsa.generate_private_key(65537, 2048))
    assert checked(certificate=leaf.pem, key=leaf.key_pem(form)).key == leaf.key_pem()


def signed_by(issuer, **details):
    leaf = issue("leaf", issuer, hosts=[HOST], **details)
    return {"certificate": leaf.pem + issuer.pem, "key": leaf.key_pem()}


@pytest.mark.parametrize(
    ("changes", "part", "words"),
    [
        ({"key": ROOT.key_pem()}, "key", "not the certificate's key"),
        ({"key": LEAF.key_pem(passphrase=b"x")}, "key", "encrypted"),
        ({"key": LEAF.key_pem(PrivateFormat.TraditionalOpenSSL, b"x")}, "key", "encrypted"),
        ({"key": LEAF.pem}, "key", "contains a certificate, not a private key"),
        ({"certificate": LEAF.key_pem()}, "certificate", "contains a private key, not a certificate"),
        ({"certificate": CHAIN[:-40]}, "certificate", "no matching -----END"),
        ({"certificate": "hello"}, "certificate", "not PEM"),
        ({"certificate": ROOT.pem}, "certificate", "only CA certificates"),
        ({"certificate": LEAF.pem + UPPER.pem}, "ca", "stops at the issuer CN=lower"),
        ({"ca": issue("other").pem}, "ca", "does not reach the CA given"),
        ({"ca": None}, "certificate", "does not reach a public authority"),
        ({"hostname": "rancher.dev.example.com"}, "hostname", "covers *.example.com, which does not match"),
        (signed_by(ROOT, days=(-9, -1)), "certificate", "CN=leaf expired"),
        (signed_by(ROOT, days=(2, 9)), "certificate", "not valid before"),
        (signed_by(issue("old", ROOT, days=(-9, -1))), "certificate", "CN=old expired"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_unusable_certificate_is_refused_with_its_cause(changes, part, words):
    with pytest.raises(CertificateError) as refusal:
        checked(**changes)
    assert refusal.value.part == part
    assert words in str(refusal.value)
