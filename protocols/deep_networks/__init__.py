"""Deep diode networks: does SDIL keep a large image classifier learning on imperfect parts?"""
