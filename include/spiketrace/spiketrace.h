#pragma once

#include "spiketrace/base/error.h"
#include "spiketrace/graph/array.h"
#include "spiketrace/graph/control_flow.h"
#include "spiketrace/graph/spike.h"
#include "spiketrace/io/checkpoint.h"
#include "spiketrace/learn/devices.h"
#include "spiketrace/learn/fit.h"
#include "spiketrace/learn/learner.h"
#include "spiketrace/nn/layers.h"
#include "spiketrace/nn/losses.h"
#include "spiketrace/nn/neurons.h"
#include "spiketrace/shape/conditions.h"
