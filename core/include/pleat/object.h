// Ahead-of-time compilation. Link with pleat::backend.
#pragma once

#include <pleat/program.h>

namespace pleat {

// As `pleat build` does: writes an object file, and beside it a C header that ends in `.h`. The
// target is a triple, or empty for this machine with all of its instructions. `cpu` is as `--cpu`.
void write_object(const Program& lowered, const std::string& path, const std::string& target = "",
                  const std::string& cpu = "");

}  // namespace pleat
