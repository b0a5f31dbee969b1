"""What a controller is, as frozen data: what it declares, its settings and what it watches."""
