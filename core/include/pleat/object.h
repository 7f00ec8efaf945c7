// Ahead-of-time compilation. Link with pleat::backend.
#pragma once

#include <pleat/program.h>

namespace pleat {

// Has the passes that are still to run suit this processor, as `pleat build` and `pleat run` do.
// Otherwise they suit an x86-64 with AVX2. Either way the result is right on any.
void tune(Program& program, const std::string& target = "", const std::string& cpu = "");

// As `pleat build` does: writes an object file, and beside it a C header that ends in `.h`. The
// target is a triple, or empty for this machine with all of its instructions. `cpu` is as `--cpu`.
void write_object(const Program& lowered, const std::string& path, const std::string& target = "",
                  const std::string& cpu = "");

}  // namespace pleat
