"""The explainable neural network, and the preparation of rows that its paper asks for."""
