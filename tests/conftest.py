import hypothesis

hypothesis.settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=20, database=None)
hypothesis.settings.load_profile("seeded")
