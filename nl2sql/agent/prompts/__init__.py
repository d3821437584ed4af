"""Build what is sent to a model: a prefix that never varies, and the turns that follow it."""
