import memory  # noqa: F401  # it turns the libraries' telemetry off, which must happen before any of them is imported
