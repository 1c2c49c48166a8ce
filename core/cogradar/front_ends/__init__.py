"""From a scan to cells, and what each kind of scan adds to the detections in them."""
