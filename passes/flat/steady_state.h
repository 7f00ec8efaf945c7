// The steady state of a statement: every vector and unrolled loop is full, and each clamp, wrap or
// boundary test goes the way that it does in the middle of a large array.
#pragma once

#include "core/compile/pass.h"

namespace pleat {

struct SteadyState {
    // In the steady state none of these is negative. They can be computed before the statement.
    std::vector<Term> rooms;
    // Whether there are other conditions, which change from iteration to iteration of a loop in it.
    bool has_inner_conditions = false;
    bool has_long_loop = false;
};

std::optional<int64_t> constant_extent(Range range);

// Its answers are guesses, on which only speed may rest.
class SteadyStates {
public:
    // While it lives, questions are about statements in the loop's body.
    class Inside {
    public:
        Inside(SteadyStates& states, const Loop& loop);
        ~Inside() { states_.around_.pop_back(); }
        Inside(const Inside&) = delete;
        Inside& operator=(const Inside&) = delete;

    private:
        SteadyStates& states_;
    };

    explicit SteadyStates(const Pipeline& pipeline);

    const SteadyState& of(Term statement);
    // Whether the term uses the counter of a loop around it.
    bool moves(Term term) const { return uses_counter(term, Heat::Cold); }

private:
    // How much the choices that depend on a counter cost.
    enum class Heat : uint8_t {
        Cold,  // They are made outside the innermost work.
        Warm,  // Once a vector, in the loop of a stencil, where only a division matters.
        Hot,
    };
    struct Around {
        Term counter;
        Heat heat;
        bool is_vector;
    };

    SteadyState derive(Term statement);
    SteadyState of_loop(const Loop& loop);
    Heat heat_of(const Loop& loop) const;
    bool uses_counter(Term term, Heat least) const;
    bool is_in_vector() const;

    Term resolved(Term expression, Heat least, std::vector<Term>& rooms);
    Range resolved(Range range, Heat least, std::vector<Term>& rooms);
    Term usual_choice(Term node, std::vector<Term>& rooms) const;
    std::optional<int64_t> typical(Term index) const;
    void add_room(Term room, std::vector<Term>& rooms, int depth = 0) const;

    TermMap<Scalar> typical_;  // Plausible values, from the middle of each loop.
    std::vector<Around> around_;
    TermMap<SteadyState> known_;
};

}  // namespace pleat
