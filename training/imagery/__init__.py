"""What the simulators of photographs share: a lit canvas, things on it, and a sensor."""
