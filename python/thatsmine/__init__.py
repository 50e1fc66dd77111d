"""Does this API serve my model?"""
