"""Where QGIS's profile keeps the packages that Vestigia installed, and how QGIS reaches the network."""

from __future__ import annotations

from pathlib import Path
from urllib.parse import quote, urlsplit

from qgis.core import QgsApplication, QgsNetworkAccessManager
from qgis.PyQt.QtNetwork import QNetworkProxy

_SCHEMES = {
    QNetworkProxy.ProxyType.HttpProxy: "http",
    QNetworkProxy.ProxyType.HttpCachingProxy: "http",
    QNetworkProxy.ProxyType.Socks5Proxy: "socks5h",
}


def packages_home() -> Path:
    """Outside the plugin's folder, which an upgrade replaces."""
    return Path(QgsApplication.qgisSettingsDirPath()) / "vestigia" / "packages"


def proxy_variables() -> dict[str, str]:
    """Nothing if QGIS uses the system's proxy or none, as pip then does too."""
    manager = QgsNetworkAccessManager.instance()
    proxy = manager.fallbackProxy()
    if proxy.type() not in _SCHEMES or not proxy.hostName():
        return {}
    login = f"{quote(proxy.user(), safe='')}:{quote(proxy.password(), safe='')}@" * bool(proxy.user())
    address = f"{_SCHEMES[proxy.type()]}://{login}{proxy.hostName()}:{proxy.port()}"
    direct = ",".join(urlsplit(url).hostname or url for url in manager.noProxyList() if url)
    variables = {"http_proxy": address, "https_proxy": address, "no_proxy": direct}
    return variables | {name.upper(): value for name, value in variables.items()}
