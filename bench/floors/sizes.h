// What floor_reference.py fixes with -D when it compiles a floor. The defaults are for the linter.

#pragma once

#ifndef FLOOR_REAL
#define FLOOR_REAL float
#define FLOOR_STEPS 300
#define FLOOR_BATCH 32
#define FLOOR_INPUTS 4
#define FLOOR_NEURONS 36
#define FLOOR_CLASSES 6
#define FLOOR_ONLINE true
#define FLOOR_THREADS 2
#endif

namespace floors {

using Real = FLOOR_REAL;

constexpr int kSteps = FLOOR_STEPS;
constexpr int kBatch = FLOOR_BATCH;
constexpr int kInputs = FLOOR_INPUTS;
constexpr int kNeurons = FLOOR_NEURONS;
constexpr int kClasses = FLOOR_CLASSES;
constexpr int kThreads = FLOOR_THREADS;
/// Whether the rule keeps traces. Otherwise it is BPTT.
constexpr bool kOnline = FLOOR_ONLINE;

/// The loss is a mean over steps and samples.
constexpr double kMean = 1.0 / kSteps / kBatch;

constexpr int divide_up(int count, int each) { return (count + each - 1) / each; }

}  // namespace floors
