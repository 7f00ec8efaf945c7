// A conjecture with an unknown for each literal, and a quick test of values for those.
#pragma once

#include "tools/suggest/conjecture.h"
#include "tools/suggest/points.h"

namespace pleat {

struct Template {
    Conjecture conjecture;
    std::vector<Term> unknowns;  // Those of the pattern come first, as inputs.
    Point values;
    size_t inputs = 0;

    // With `merges`, the equal literals of the pattern are one unknown.
    Template(const Conjecture& proved, bool merges);

private:
    Term unknown_for(Term literal);
    Term abstract(Term term);

    bool merges_;
    TermMap<Term> done_;
};

class Tester {
public:
    Tester(const Template& shape, const Conjecture& proved);

    // Whether the conjecture seems to hold for these values of its unknowns.
    bool holds(const Point& values);
    void learn(const Assignment& counterexample);

private:
    std::vector<Term> variables_;
    std::vector<Term> all_;
    Formula facts_;
    Formula agree_;
    std::vector<Point> points_;
};

}  // namespace pleat
