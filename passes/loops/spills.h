// Productions that write beyond the region that they are asked for, and so must not be asked for
// less.
#pragma once

#include "core/compile/pass.h"

namespace pleat {

class Spills {
public:
    explicit Spills(Compilation& compilation) : compilation_(compilation) {}

    // For each dimension, null or the stage itself. An update, or rounding up, may write outside
    // the region, and spoil what earlier iterations left there.
    std::vector<Term> own(const Produce& produce);
    // For each dimension, null or a stage that is computed inside and rounded up along it. From a
    // later start that would reach further than storage and bounds checks have allowed for.
    std::vector<Term> inner(const Produce& produce);

    // Why the spiller keeps the array from sliding. Warns, if a directive is the cause.
    std::string objection(Term array, Term spiller);

private:
    const std::vector<size_t>& rounded_dimensions(const Produce& produce);

    Compilation& compilation_;
    TermMap<std::vector<size_t>> rounded_;  // By the body of the production.
};

}  // namespace pleat
