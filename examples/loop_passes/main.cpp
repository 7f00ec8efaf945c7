// Runs one of the passes on a file of loop IR, tests it, and prints its remarks and the result.
#include <pleat/compiler.h>

#include <fstream>
#include <iostream>
#include <sstream>

#include "loop_passes.h"

int main(int argc, char** argv) try {
    if (argc != 3) throw std::runtime_error("usage: loop_passes licm|interchange|fusion FILE");
    std::ostringstream text;
    if (!(text << std::ifstream(argv[2]).rdbuf()))
        throw std::runtime_error(std::string("cannot read ") + argv[2]);
    pleat::Program program(text.str(), {}, argv[2]);

    pleat::Compiler compiler;
    compiler.add_pass("licm", "check_bounds", ir::Pass{ir::Level::Loops, hoist_invariants});
    compiler.add_pass("interchange", "check_bounds", ir::Pass{ir::Level::Loops, interchange_loops});
    compiler.add_pass("fusion", "check_bounds", ir::Pass{ir::Level::Loops, fuse_loops});
    compiler.order() = {argv[1]};
    compiler.checks().trials = 20;
    compiler.lower(program);

    for (const auto& remark : program.remarks()) std::cout << remark.message << "\n";
    std::cout << program.str();
} catch (const std::exception& error) {
    std::cerr << error.what() << "\n";
    return 1;
}
