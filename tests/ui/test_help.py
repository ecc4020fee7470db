import re
from pathlib import Path

from qgis.core import QgsApplication, QgsNetworkAccessManager
from qgis.PyQt.QtCore import QUrl
from qgis.PyQt.QtNetwork import QNetworkProxy
from qgis.PyQt.QtWidgets import QApplication

from vestigia.engine.doctor import diagnosis
from vestigia.engine.resources import ROOT
from vestigia.ui.packages import proxy_variables


def test_the_diagnosis_is_copied_and_names_nothing_private(user, result):
    user.open(result)
    user.click(user.dock.help_button)
    user.dock.help.tabs.setCurrentIndex(1)
    user.settle()
    user.click(user.dock.help.copy_button)
    text = QApplication.clipboard().text()
    assert text.count("runs on the") == 4 and "QGIS: 3." in text and "FAILED" not in text
    assert not any(str(private) in text for private in (ROOT, Path.home(), result.stem, QgsApplication.prefixPath()))


def test_a_fault_loses_its_folders():
    faults = {"a": r"no C:\Users\Ada Byron\Tell X\lib.dll", "b": "'/home/ada/my sites/lib.so': bad", "c": "km/s"}
    assert diagnosis(faults).endswith("a: no …/lib.dll\nb: '…/lib.so': bad\nc: km/s")


def test_every_page_of_the_manual_opens(user):
    user.click(user.dock.help_button)
    manual = user.dock.help.manual
    assert manual.topics.count() == 12
    for number in range(12):
        manual.topics.setCurrentRow(number)
        assert manual.page.toPlainText().startswith(manual.topics.item(number).text())
    manual.topics.setCurrentRow(0)
    assert 0 < manual.page.loadResource(2, QUrl("images/detect.png")).width() <= 580


def test_the_docs_links_lead_somewhere():
    for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), *ROOT.glob("models/*.md")]:
        for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
            target = page.parent / name if name else page
            assert target.exists(), f"{page.name}: {name}"
            if anchor:
                headings = re.findall("^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
                assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings], page.name


def test_qgis_proxy_reaches_pip(qgis_app):
    manager = QgsNetworkAccessManager.instance()
    before = manager.fallbackProxy()
    proxy = QNetworkProxy(QNetworkProxy.ProxyType.HttpProxy, "127.0.0.1", 3128, "ada", "p@ss/word")
    manager.setFallbackProxyAndExcludes(proxy, [], ["http://localhost/wheels"])
    variables = proxy_variables()
    manager.setFallbackProxyAndExcludes(before, [], [])
    assert (variables["https_proxy"], variables["NO_PROXY"]) == ("http://ada:p%40ss%2Fword@127.0.0.1:3128", "localhost")
    assert proxy_variables() == {}
