"""The loop behind REST and WebSocket. `create_app` is in `app`, and `serve` in `server`."""
