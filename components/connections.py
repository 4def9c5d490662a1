"""HTTPS connections that honour the proxy variables."""

import ssl
import urllib.request
from urllib.parse import unquote

import urllib3


def connection_pool(name: str, context: ssl.SSLContext) -> urllib3.PoolManager:
    """Return a pool for the server with the host name `name`, at whichever address a request gives.

    This is urllib3 because httpx cannot name a server apart from its address inside a proxy's tunnel.
    """
    proxy = urllib.request.getproxies().get("https")
    if not proxy or urllib.request.proxy_bypass(name):
        return urllib3.PoolManager(ssl_context=context, server_hostname=name)
    url = urllib3.util.parse_url(proxy if "://" in proxy else f"http://{proxy}")
    login = urllib3.make_headers(proxy_basic_auth=unquote(url.auth)) if url.auth else None
    return urllib3.ProxyManager(url.url, proxy_headers=login, ssl_context=context, server_hostname=name)
