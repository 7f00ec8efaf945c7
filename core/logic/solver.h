// Decides queries with Z3, choosing the route by their theory. Effort is bounded by Z3's `rlimit`,
// not by the clock, so an answer never depends on the load of the machine.
#pragma once

#include <memory>
#include <string>

#include "core/term/traverse.h"

namespace pleat {

// Wherever the hypothesis holds, the two sides are the same value. All three are scalars.
struct Query {
    Term hypothesis;
    Term left;
    Term right;

    std::vector<Term> variables() const;
};

enum class Verdict : uint8_t { Yes, No, Unknown };

using Assignment = TermMap<Scalar>;

struct Answer {
    Verdict verdict = Verdict::Unknown;
    Assignment counterexample;  // For `No`: small values, which the evaluator has confirmed.
    // For `Unknown`: Z3 found a model, but one that rests on functions it knows nothing about.
    bool has_abstract_model = false;
};

enum class Effort : bool {
    Compiling,  // A pass goes on without the proof.
    Proving,    // The build stops without it.
};

class Solver {
public:
    Solver();
    ~Solver();
    Solver(const Solver&) = delete;
    Solver& operator=(const Solver&) = delete;

    Answer decide(const Query& query, Effort effort);

    // A script that is `unsat` exactly when the query holds.
    std::string smt_lib(const Query& query);

    static std::string version();

private:
    struct Session;
    std::unique_ptr<Session> session_;
};

// `x = 1, y = -2`, by name.
std::string to_string(const Assignment& values);

}  // namespace pleat
