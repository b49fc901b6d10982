"""The values that a traced function sees, and the program that their operations build."""
