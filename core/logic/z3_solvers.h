// Every Z3 solver is set up here.
#pragma once

#include <z3++.h>

namespace pleat {

// Left to itself, Z3 would replace the process's handler for SIGINT at each query.
inline z3::solver limited(z3::solver solver, unsigned rlimit) {
    solver.set("ctrl_c", false);
    solver.set("rlimit", rlimit);
    return solver;
}

// Z3's plain core with its older arithmetic. The default solver can run past any limit, and so can
// the newer arithmetic, whose cuts work on ever larger numbers without counting the effort.
inline z3::solver linear_solver(z3::context& z3, unsigned rlimit) {
    z3::solver solver(z3, z3::solver::simple());
    solver.set("arith.solver", 2U);
    solver.set("auto_config", false);
    return limited(solver, rlimit);
}

}  // namespace pleat
