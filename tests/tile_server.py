"""A raster served on loopback as XYZ tiles, WMS and WMTS."""

import io
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, quote, urlsplit

import numpy as np
from osgeo import gdal
from PIL import Image

EDGE = 20037508.342789244
WMS = """<WMS_Capabilities version="1.3.0" xmlns="http://www.opengis.net/wms" xmlns:xlink="http://www.w3.org/1999/xlink">
<Service><Name>WMS</Name><Title>Film</Title></Service><Capability><Request><GetMap><Format>image/png</Format>
<DCPType><HTTP><Get><OnlineResource xlink:href="{url}/wms?"/></Get></HTTP></DCPType></GetMap></Request>
<Layer><Name>film</Name><Title>Film</Title><CRS>EPSG:32638</CRS>
<BoundingBox CRS="EPSG:32638" minx="{0}" miny="{1}" maxx="{2}" maxy="{3}"/></Layer></Capability></WMS_Capabilities>"""
WMTS = """<Capabilities xmlns="http://www.opengis.net/wmts/1.0"
xmlns:ows="http://www.opengis.net/ows/1.1" version="1.0.0">
<Contents><Layer><ows:Identifier>film</ows:Identifier><Style><ows:Identifier>plain</ows:Identifier></Style>
<Format>image/png</Format><TileMatrixSetLink><TileMatrixSet>web</TileMatrixSet></TileMatrixSetLink>
<ResourceURL format="image/png" resourceType="tile"
template="{url}/{{TileMatrix}}/{{TileCol}}/{{TileRow}}.png"/></Layer>
<TileMatrixSet><ows:Identifier>web</ows:Identifier><ows:SupportedCRS>EPSG:3857</ows:SupportedCRS>{matrices}
</TileMatrixSet></Contents></Capabilities>"""
MATRIX = """<TileMatrix><ows:Identifier>{zoom}</ows:Identifier><ScaleDenominator>{scale}</ScaleDenominator>
<TopLeftCorner>-{edge} {edge}</TopLeftCorner><TileWidth>256</TileWidth><TileHeight>256</TileHeight>
<MatrixWidth>{count}</MatrixWidth><MatrixHeight>{count}</MatrixHeight></TileMatrix>"""


class TileServer(ThreadingHTTPServer):
    """`fault` takes a tile's column and gives None, an HTTP status, or "blank"."""

    def __init__(self, raster):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.raster, self.url = str(raster), f"http://127.0.0.1:{self.server_port}"
        self.fault, self.served = lambda column: None, []
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def uri(self, kind):
        """For QGIS's wms provider."""
        return {
            "xyz": f"type=xyz&zmin=0&zmax=18&url={quote(self.url + '/{z}/{x}/{y}.png?key=s3cret', safe=':/?')}",
            "wms": f"crs=EPSG:32638&format=image/png&layers=film&styles&url={self.url}/wms",
            "wmts": f"crs=EPSG:3857&format=image/png&layers=film&styles=plain&tileMatrixSet=web&url={self.url}/WMTSCapabilities.xml",  # noqa: E501
        }[kind]

    def picture(self, crs, bounds, width, height):
        how = {"dstSRS": crs, "outputBounds": bounds, "width": width, "height": height, "resampleAlg": "cubic"}
        return gdal.Warp("", self.raster, format="MEM", dstAlpha=True, **how).ReadAsArray().transpose(1, 2, 0)


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):  # noqa: N802
        server, address = self.server, urlsplit(self.path)
        query = {key.upper(): value for key, value in parse_qsl(address.query)}
        if "Capabilities" in address.path:
            levels = [{"zoom": z, "count": 2**z, "scale": 2 * EDGE / 256 / 2**z / 0.00028} for z in range(19)]
            matrices = "".join(MATRIX.format(edge=EDGE, **level) for level in levels)
            return self._send(WMTS.format(url=server.url, matrices=matrices).encode(), "text/xml")
        if query.get("REQUEST") == "GetCapabilities":
            (west, north), _, (east, south) = [*gdal.Info(server.raster, format="json")["cornerCoordinates"].values()][
                :3
            ]
            return self._send(WMS.format(west, south, east, north, url=server.url).encode(), "text/xml")
        if address.path == "/wms":
            bounds = [*map(float, query["BBOX"].split(","))]
            pixels = server.picture(query["CRS"], bounds, int(query["WIDTH"]), int(query["HEIGHT"]))
        else:
            zoom, column, row = map(int, address.path[1:-4].split("/"))
            server.served.append((zoom, column, row))
            side, fault = 2 * EDGE / 2**zoom, server.fault(column)
            if isinstance(fault, int):
                return self.send_error(fault)
            west, north = column * side - EDGE, EDGE - row * side
            pixels = server.picture("EPSG:3857", (west, north - side, west + side, north), 256, 256)
            pixels = np.full_like(pixels, 255) if fault else pixels
        file = io.BytesIO()
        Image.fromarray(np.ascontiguousarray(pixels)).save(file, "PNG", compress_level=1)
        return self._send(file.getvalue(), "image/png")

    def _send(self, content, kind):
        self.send_response(200)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *_):
        pass
