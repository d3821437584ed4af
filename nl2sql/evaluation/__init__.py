"""Put a file of questions to the agent, and score its answers."""
