"""The GeoPackage that holds detections, decisions and the record of each run."""
