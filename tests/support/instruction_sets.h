#pragma once

#include <gtest/gtest.h>

#include "hwy/targets.h"

namespace spiketrace::test {

/// Runs `body` once for each instruction set that the kernels have and this processor runs.
void for_each_instruction_set(const auto& body) {
  for (const auto target : hwy::SupportedAndGeneratedTargets()) {
    SCOPED_TRACE(hwy::TargetName(target));
    hwy::SetSupportedTargetsForTest(target);
    body();
  }
  hwy::SetSupportedTargetsForTest(0);
}

}  // namespace spiketrace::test
