"""Find the periods, values and numbers that a question and its SQL share, and change them in both.

Reports use this to run for another month, and saved questions to run for another value.
"""
