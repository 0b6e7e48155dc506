"""The weather services. Each module can `read` its service's reply, and `fetch` one."""
