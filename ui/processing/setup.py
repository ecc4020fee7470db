"""Installing the runtime where there is no dock, as on a server."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from qgis.core import QgsProcessingContext, QgsProcessingParameterBoolean, QgsProcessingParameterFile

from ...engine.bundles import activate, driver_cuda, runtime_bundle
from ...engine.errors import InstallError
from ...engine.language import tr
from ..packages import packages_home, proxy_variables
from .algorithm import Algorithm, Parameters, Work


class Install(Algorithm):
    about = tr("Installs onnxruntime into a folder of Vestigia's own. QGIS's packages stay as they are.")
    title = tr("Install the runtime")

    def inputs(self) -> list[Any]:
        folder = QgsProcessingParameterFile.Behavior.Folder
        return [
            QgsProcessingParameterBoolean("GPU", tr("For an NVIDIA GPU"), False),
            QgsProcessingParameterFile("WHEELS", tr("From a folder of wheels"), folder, optional=True),
        ]

    def plan(self, parameters: Parameters, context: QgsProcessingContext) -> Work:
        from ...engine.installer import install

        for_gpu, wheels = (
            self.parameterAsBoolean(parameters, "GPU", context),
            self.parameterAsFile(parameters, "WHEELS", context),
        )
        if for_gpu and not driver_cuda():
            raise InstallError(
                tr("No NVIDIA driver for CUDA 12 or later was found; update it, or install for the CPU.")
            )
        home, proxy = packages_home(), proxy_variables()
        bundle = runtime_bundle(home, driver_cuda() if for_gpu else None)

        def work(feedback: Any) -> Parameters:
            install(bundle, home, Path(wheels).resolve() if wheels else None, proxy, is_cancelled=feedback.isCanceled)
            activate(home)
            return {}

        return work
