"""The JSON API. Each route's types and docstring become its entry in the OpenAPI document."""
