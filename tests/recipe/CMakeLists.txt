spiketrace_test(recipe SOURCES recipe_test.cpp USES recipe)
