// Literals become constants in three steps. A random walk from the values that were proved collects
// others at which the rewrite seems to hold. Each literal of the replacement takes the formula that
// suits the most of those. The guard is then the few conditions that keep the most good values and
// no bad one, and each counterexample from Z3 is one more bad value.
#include <set>

#include <utility>
#include "tools/suggest/generalise.h"
#include "tools/suggest/guards.h"
#include "tools/suggest/relations.h"
#include "tools/suggest/template.h"

namespace pleat {
namespace {

constexpr size_t most_constants = 8;
constexpr size_t walk_steps = 60'000;
constexpr size_t most_examples = 150;
constexpr size_t formulas_compared = 12;
constexpr int most_proofs = 14;

std::vector<int64_t> bits_of(std::span<const Scalar> point) {
    std::vector<int64_t> bits;
    for (const Scalar each : point) bits.push_back(each.bits);
    return bits;
}

class Generaliser {
public:
    Generaliser(const Template& shape, const Conjecture& proved, Solver& solver)
        : shape_(shape),
          inputs_(Terms(shape.unknowns).first(shape.inputs)),
          tester_(shape, proved),
          solver_(solver) {
        const Point given(shape.values.begin(), shape.values.begin() + std::ssize(inputs_));
        for (size_t i = 0; i < shape.unknowns.size(); i++) {
            const bool is_input = i < shape.inputs;
            std::vector<Term> terms =
                terms_with_value(shape.values[i], inputs_, given, is_input ? 1 : 2);
            std::erase_if(terms, [&](Term each) { return uses(each, shape.unknowns[i]); });
            // Zero is seldom anything else in disguise.
            const bool is_plain =
                shape.values[i].bits == 0 || terms.empty() || terms.front().arity() > 0;
            terms.insert(terms.begin() + (is_plain ? 0 : 1),
                         shape.unknowns[i].context().constant(shape.values[i]));
            std::vector<Choice>& choices = choices_.emplace_back();
            for (const Term term : terms) choices.push_back({term, Formula(term, inputs_)});
        }
        conditions_ = conditions_at(inputs_, given);
    }

    std::optional<Conjecture> run() {
        walk();
        choose_formulas();
        for (const Point& each : walked_) add_examples_around(inputs_of(each));
        TermMap<Term> formulas;
        for (size_t i = shape_.inputs; i < choices_.size(); i++)
            formulas[shape_.unknowns[i]] = choices_[i].front().term;
        Conjecture general =
            shape_.conjecture.with([&](Term each) { return substitute(each, formulas); });
        for (int proofs = 0; proofs < most_proofs; proofs++) {
            const std::optional<std::vector<Term>> guard =
                separate(conditions_, inputs_, examples_);
            if (!guard) break;
            general.tests = *guard;
            const Answer answer =
                solver_.decide(without_equalities(general).query(), Effort::Compiling);
            // A rule gets more effort later, where the prover can be stopped.
            if (answer.verdict != Verdict::No) return without_equalities(general);
            learn(general, answer.counterexample);
        }
        return std::nullopt;
    }

private:
    struct Choice {
        Term term;
        Formula formula;
    };

    Point inputs_of(const Point& values) const {
        return {values.begin(), values.begin() + std::ssize(inputs_)};
    }

    Scalar other_value(Scalar old, bool allows_degenerate) {
        const Wide small = 2 + pick(random_, 15);
        const std::array<Wide, 10> values{small,
                                          small,
                                          -small,
                                          old.integer() * 2,
                                          old.integer() * 3,
                                          old.integer() + 1,
                                          Wide{2} << pick(random_, 6),
                                          (Wide{4} << pick(random_, 5)) - 1,
                                          -old.integer(),
                                          static_cast<Wide>(pick(random_, 3)) - 1};
        return Scalar::wrapped(old.elem,
                               values[pick(random_, values.size() - (allows_degenerate ? 0 : 1))]);
    }

    // Changes one input, and derives some of the other unknowns anew, in the hope that they follow.
    void walk() {
        walked_ = {shape_.values};
        std::set<std::vector<int64_t>> seen{bits_of(shape_.values)};
        std::vector<size_t> starts(shape_.inputs);
        for (size_t step = 0; step < walk_steps && walked_.size() < most_examples; step++) {
            // An input that is free to change would crowd out the others.
            const size_t changed = step % shape_.inputs;
            if (starts[changed] * shape_.inputs > most_examples) continue;
            Point values = walked_[pick(random_, 2) == 0 ? 0 : pick(random_, walked_.size())];
            values[changed] = other_value(values[changed], false);
            const auto derive = [&](size_t i) {
                const Choice& choice = choices_[i][pick(
                    random_, 1 + pick(random_, std::min<size_t>(choices_[i].size(),
                                                                4U << pick(random_, 8))))];
                values[i] =
                    choice.formula(std::span(values).first(shape_.inputs)).value_or(values[i]);
            };
            for (size_t repairs = pick(random_, shape_.inputs + 1); repairs > 0; repairs--) {
                if (const size_t i = pick(random_, shape_.inputs); i != changed) derive(i);
            }
            for (size_t i = shape_.inputs; i < values.size(); i++) derive(i);
            if (is_degenerate(values) || !seen.insert(bits_of(values)).second ||
                !tester_.holds(values))
                continue;
            walked_.push_back(values);
            starts[changed]++;
        }
    }

    // Almost anything holds for a factor of 0 or a divisor of 1, and signs are left to the guard.
    bool is_degenerate(const Point& values) const {
        for (size_t i = 0; i < shape_.inputs; i++) {
            const int64_t now = values[i].bits;
            const int64_t given = shape_.values[i].bits;
            if (now != given && (now == 0 || now == 1 || (now < 0) != (given < 0))) return true;
        }
        return false;
    }

    bool holds_with_formulas(const Point& inputs) {
        Point values = inputs;
        for (size_t i = shape_.inputs; i < choices_.size(); i++) {
            const std::optional<Scalar> value = choices_[i].front().formula(inputs);
            if (!value) return false;
            values.push_back(*value);
        }
        return tester_.holds(values);
    }

    // Moves the best formula for each unknown of the replacement and the facts to the front: first
    // by the values that the walk found, then by whether the rule holds with it. Each operator must
    // earn its place.
    void choose_formulas() {
        const auto merit = [&](Term formula, auto suits) {
            return std::ranges::count_if(walked_, suits) * (12 - formula.size());
        };
        for (size_t i = shape_.inputs; i < choices_.size(); i++) {
            TermMap<ptrdiff_t> merits;
            for (const Choice& choice : choices_[i]) {
                merits[choice.term] = merit(choice.term, [&](const Point& each) {
                    return choice.formula(std::span(each).first(shape_.inputs)) == each[i];
                });
            }
            std::ranges::stable_sort(choices_[i], std::greater(),
                                     [&](const Choice& each) { return merits[each.term]; });
        }
        for (size_t i = shape_.inputs; i < choices_.size(); i++) {
            std::vector<Choice>& choices = choices_[i];
            ptrdiff_t best = -1;
            for (size_t other = 0; other < choices.size(); other++) {
                if (other >= formulas_compared && choices[other].term.arity() > 0) continue;
                std::swap(choices.front(), choices[other]);
                const ptrdiff_t score = merit(choices.front().term, [&](const Point& each) {
                    return holds_with_formulas(inputs_of(each));
                });
                if (score <= best) std::swap(choices.front(), choices[other]);
                best = std::max(best, score);
            }
        }
    }

    void add_example(const Point& inputs) {
        if (labelled_.insert(bits_of(inputs)).second)
            examples_.emplace_back(inputs, holds_with_formulas(inputs));
    }

    void add_examples_around(const Point& inputs) {
        add_example(inputs);
        for (size_t i = 0; i < 10; i++) {
            Point other = inputs;
            for (size_t changes = 1 + i / 6; changes > 0; changes--) {
                Scalar& value = other[pick(random_, other.size())];
                value = other_value(value, true);
            }
            add_example(other);
        }
    }

    void learn(const Conjecture& refuted, Assignment counterexample) {
        tester_.learn(counterexample);
        for (const Term input : inputs_) {
            const Term value = substitute(input, equalities(refuted));
            counterexample.try_emplace(input, value.is(Op::Const)
                                                  ? value.value()
                                                  : point_of(counterexample, {&value, 1}).front());
        }
        for (auto& [inputs, is_good] : examples_) is_good = is_good && holds_with_formulas(inputs);
        examples_.emplace_back(point_of(counterexample, inputs_), false);
    }

    // `c0 == 3` and `c0 == c1` are better said in the pattern.
    static TermMap<Term> equalities(const Conjecture& conjecture) {
        TermMap<Term> equal;
        for (const Term test : conjecture.tests) {
            if (!test.is(Op::Eq) || test.left().arity() + test.right().arity() > 0) continue;
            Term from = substitute(test.left(), equal);
            Term to = substitute(test.right(), equal);
            if (from.is(Op::Const)) std::swap(from, to);
            if (from == to) continue;
            for (auto& entry : equal) entry.second = entry.second == from ? to : entry.second;
            equal[from] = to;
        }
        return equal;
    }

    static Conjecture without_equalities(const Conjecture& conjecture) {
        const TermMap<Term> equal = equalities(conjecture);
        Conjecture plain = conjecture.with([&](Term each) { return substitute(each, equal); });
        std::erase_if(plain.tests, [](Term test) {
            return !test.contains(Op::Var) || (test.is(Op::Eq) && test.left() == test.right());
        });
        return plain;
    }

    const Template& shape_;
    Terms inputs_;
    Tester tester_;
    Solver& solver_;
    std::mt19937_64 random_{1};
    std::vector<std::vector<Choice>> choices_;  // By unknown.
    std::vector<Term> conditions_;
    std::vector<Point> walked_;  // Values of all the unknowns.
    std::set<std::vector<int64_t>> labelled_;
    std::vector<std::pair<Point, bool>>
        examples_;  // Values of the inputs, and whether they are good.
};

}  // namespace

std::vector<Conjecture> with_constants(const Conjecture& proved, Solver& solver) {
    std::vector<Conjecture> found;
    size_t last_inputs = 0;
    for (const bool merges : {false, true}) {
        const Template shape(proved, merges);
        if (shape.inputs == std::exchange(last_inputs, shape.inputs) ||
            shape.inputs > most_constants)
            continue;
        if (const std::optional<Conjecture> general = Generaliser(shape, proved, solver).run())
            found.push_back(*general);
    }
    return found;
}

}  // namespace pleat
