"""Talk to chat and embedding models, whichever provider runs them."""
