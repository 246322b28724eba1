#pragma once

#include <string>

#include "fuzz.h"

namespace fuzz {

// Edits that leave a model readable, so that they reach the rules.
std::string MutateModel(std::string_view model, Random& random);
// One model whose values feed the nodes of the other.
std::string ChainModels(std::string_view first, std::string_view second, Random& random);

}  // namespace fuzz
