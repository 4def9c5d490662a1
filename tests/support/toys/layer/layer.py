from ranchstack.program.config import needs
from ranchstack.program.layer import Layer
from ranchstack.program.layers.rancher.outputs import RANCHER
from ranchstack.program.outputs import OutputKey
from ranchstack.program.versions.layer import LayerVersions

PASSWORD = OutputKey[str]("toyPassword", secret=True)
VERSION = OutputKey[str]("toyVersion", secret=False)


class ToyVersions(LayerVersions):
    names = guarded = ("toy",)

    def wanted(self, settings):
        return {"toy": settings.versions.toy} if settings.toy else {}

    def recorded(self, outputs):
        return {"toy": VERSION.get(outputs)}


class ToyLayer(Layer):
    name = "toy"
    outputs = (PASSWORD, VERSION)
    versions = ToyVersions()

    def needs(self, cluster):
        return ["rancher"]

    def validate(self, parsed):
        return needs.version(parsed, "toy", "1.0.0") if parsed.settings.toy else ()

    async def build(self, wiring, part):
        import pulumi_rancher2 as rancher2
        from pulumi import ComponentResource, ResourceOptions

        from ranchstack.components.rancher.provider import rancher_provider

        settings, rancher = wiring.environment.settings, await wiring.read(RANCHER)
        provider = rancher_provider(f"{part}.api", url=rancher.url, ca=rancher.ca_certificate, token=rancher.token)
        component = ComponentResource("ranchstack:index:Toy", str(part))
        rancher2.CloudCredential(
            f"{part}.credential",
            description=settings.toy.description,
            s3_credential_config={"access_key": "toy", "secret_key": "toy"},
            opts=ResourceOptions(parent=component, provider=provider),
        )
        # It is plain text here, so only the key's declaration can make it secret.
        wiring.export(PASSWORD, "toy-canary")
        wiring.export(VERSION, settings.versions.toy)


LAYER = ToyLayer()
