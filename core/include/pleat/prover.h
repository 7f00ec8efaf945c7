// Rule files that are read and proved while your program runs. Link with pleat::prover.
#pragma once

#include <pleat/rules.h>

namespace pleat {

// Does what `pleat_add_rules` does in a build, but the rules are interpreted. Raises with each rule
// that is wrong, is not proved (tested is not enough), is dead or may not terminate. Proofs run in
// child processes.
Rules prove_rules(std::string_view text, Guards guards = {}, Constructors constructors = {},
                  std::string_view file = "<rules>");

// The same for a file, or for the `.rules` files below a folder.
Rules load_rules(const std::string& path, Guards guards = {}, Constructors constructors = {});

}  // namespace pleat
