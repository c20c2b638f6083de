spiketrace_test(recipe SOURCES recipe_test.cpp training_test.cpp USES recipe)
