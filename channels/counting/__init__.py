"""The methods behind `majority`. Each returns `logs`; `choice` picks one for a list of voters."""
