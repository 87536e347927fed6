"""The stages of an analysis. They do not import each other: `api` chains them."""
