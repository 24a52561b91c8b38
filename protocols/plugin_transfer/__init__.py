"""Does SDIL's subtraction also rescue digital local-learning methods with an imperfect teaching channel?"""
