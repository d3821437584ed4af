"""Read what a model wrote: its thinking, tool calls, SQL, or a reason for writing none."""
