#include "core/rewrite/rewriter.h"

#include <boost/algorithm/string/join.hpp>
#include <boost/scope_exit.hpp>
#include <boost/unordered/unordered_flat_map.hpp>

#include <algorithm>
#include <set>

#include "core/reason/oracle.h"
#include "core/reason/walk.h"
#include "core/rewrite/sharing.h"
#include "core/support/budget.h"
#include "core/support/diagnostic.h"

namespace pleat {
namespace {

// The budget of one call is this, and a share for each term that the context already holds.
constexpr size_t step_budget = 100'000;
constexpr size_t steps_per_term = 20;

// Rewriting an arm of a `select` again under its condition is done only for small arms, since
// nested choices would multiply the work.
constexpr int largest_refined_arm = 60;
constexpr int deepest_refinement = 3;

// A range that is no longer than the modulus has one value with the residue, at most.
Interval narrowed(Interval range, Congruence congruence) {
    const bool is_settled = range.within({0, congruence.modulus - 1});
    return is_settled ? Interval::point(congruence.residue) : range;
}

class Memo {
public:
    Term find(ScopeId scope, Term term) const {
        if (scope == ScopeId::NoFacts)
            return term.id() < plain_.size() ? plain_[term.id()] : Term();
        const auto found = scoped_.find(key(scope, term));
        return found == scoped_.end() ? Term() : found->second;
    }

    void set(ScopeId scope, Term term, Term result) {
        if (scope != ScopeId::NoFacts) {
            scoped_[key(scope, term)] = result;
            return;
        }
        if (term.id() >= plain_.size()) plain_.resize(term.context().term_count() * 3 / 2);
        plain_[term.id()] = result;
    }

private:
    static uint64_t key(ScopeId scope, Term term) {
        return static_cast<uint64_t>(scope) << 32 | term.id();
    }

    std::vector<Term> plain_;
    boost::unordered_flat_map<uint64_t, Term> scoped_;
};

}  // namespace

class Rewriter::Driver {
public:
    Driver(Context& context, const Ruleset& ruleset, Oracle& oracle)
        : ruleset_(ruleset),
          facts_(oracle.facts()),
          options_(ruleset.options()),
          canonical_(context, options_.collect),
          match_(context, ruleset, oracle) {
        if (options_.traversal == Traversal::TopDown) {
            no_rules_ = std::make_unique<Ruleset>(
                "", RulesetOptions{Traversal::BottomUp, options_.collect});
            preparer_ = std::make_unique<Driver>(context, *no_rules_, oracle);
        }
    }

    void observe(std::function<void(const Firing&)> observer) {
        observer_ = std::move(observer);
        match_.watch(observer_ != nullptr);
        if (preparer_) preparer_->observe(observer_);
    }

    void filter(MatchFilter filter) { match_.filter(std::move(filter)); }

    // Other rulesets may mean to make a term larger.
    Term run_keeping_sharing(Term root) {
        const Term result = run(root);
        if (ruleset_.name() != "simplify" || !may_have_grown(root, result)) return result;
        return keeping_shared_lists(root, result, [this](Term term) { return run(term); });
    }

    Term run(Term root) {
        facts_.trim();
        const FactScope scope(facts_);
        frames_.clear();
        inputs_.clear();
        results_.clear();
        refinements_ = 0;
        restart_ = {};
        steps_left_ = step_budget + steps_per_term * root.context().term_count();
        visit(preparer_ ? preparer_->run(root) : root);
        for (Budget& budget = root.context().budget(); !frames_.empty(); budget.spend()) {
            budget.stop_if_spent();
            restart_ ? begin(std::exchange(restart_, {})) : advance();
        }
        const Term result = results_.back();
        const Term unaided = result.contains(Op::Declared) ? expand_helpers(result) : result;
        return unaided == result ? result : canonicalised(unaided, options_.collect);
    }

private:
    // A term whose inputs, from `inputs_[first_input]` on, are being rewritten. Their results
    // gather from `results_[first_result]` on.
    struct Frame {
        Term original;
        Term current;
        uint32_t first_input;
        uint32_t first_result;
        size_t facts_mark;
        bool is_refining;
    };

    Term settled(Term term) {
        if (term.is(Op::Const) || (term.is(Op::Var) && facts_.scope() == ScopeId::NoFacts))
            return term;
        return memo_.find(facts_.scope(), term);
    }

    void visit(Term term) {
        if (const Term result = settled(term)) return results_.push_back(result);
        if (const Term answer = decided_early(term)) return results_.push_back(answer);
        frames_.push_back({term, term, static_cast<uint32_t>(inputs_.size()),
                           static_cast<uint32_t>(results_.size()), facts_.mark(), false});
        begin(term);
    }

    // Most claims can be decided as they stand, which spares rewriting their sides. Under facts a
    // failed attempt costs too much.
    Term decided_early(Term term) {
        if (!is_comparison(term.op()) || term.left().type() != Elem::Index ||
            facts_.scope() != ScopeId::NoFacts || options_.collect == Collect::No)
            return {};
        const std::optional<bool> answer = facts_.decide_quickly(term);
        return answer ? decided(term, Scalar::truth(*answer)) : Term();
    }

    // Starts, or starts again, the top frame on a term.
    void begin(Term term) {
        while (preparer_ && !settled(term) && fires(term)) term = match_.result();
        if (const Term result = settled(term)) return finish(result, result);
        frames_.back().current = term;
        if (is_settled_sum(term)) return conclude(term);
        if (gathers(term)) return gather(term);
        for (const Term operand : term.operands()) inputs_.push_back({operand, 1});
    }

    // A sum that is already canonical, over atoms that are already rewritten, needs no rebuilding.
    bool is_settled_sum(const Term& term) {
        if (options_.collect == Collect::No || term.elem() != Elem::Index ||
            (!term.is(Op::Add) && !is_scaled(term)))
            return false;
        Term previous;
        for (const Term& operand : list_operands(Op::Add, term)) {
            const auto [atom, coefficient] = summand_of(operand);
            if (coefficient == 0 || (coefficient == 1 && is_scaled(operand))) return false;
            if (!atom) return previous && &operand == &term.operands().back();
            if (atom.is(Op::Const) || is_linear(atom) || settled(atom) != atom ||
                (previous && !precedes(previous, atom)))
                return false;
            previous = atom;
        }
        return true;
    }

    bool gathers(Term term) const {
        return options_.collect == Collect::Yes &&
               (is_linear(term) || associates(term.op(), term.elem()));
    }

    // Takes a whole chain of `+` or `min` at once: collecting it link by link would be quadratic.
    // A link that has other users is rewritten on its own, so that they share the work.
    void gather(Term root) {
        const bool is_sum = is_linear(root);
        const size_t first = inputs_.size();
        open_.assign(1, {root, 1});
        while (!open_.empty()) {
            const Summand next = open_.back();
            const Term term = next.atom;
            open_.pop_back();
            const bool is_link = is_sum ? is_linear(term) : term.is(root.op());
            const bool is_opened = is_link && (term == root || !term.is_shared() ||
                                               (is_scaled(term) && !is_linear(term.left())));
            if (!is_opened || !open(term, next.coefficient)) inputs_.push_back(next);
        }
        std::reverse(inputs_.begin() + static_cast<ptrdiff_t>(first), inputs_.end());
    }

    // False, with nothing done, if a coefficient would overflow.
    bool open(Term link, int64_t factor) {
        const size_t before = open_.size();
        bool fits = true;
        for_each_summand(link, [&](Term operand, int64_t coefficient) {
            fits &= factor == 1 || scale(coefficient, factor, link.elem());
            open_.push_back({operand, coefficient});
        });
        if (!fits) open_.resize(before);
        return fits;
    }

    void advance() {
        const Frame& frame = frames_.back();
        if (!frame.is_refining && numbers.has(frame.current.elem())) return advance_plainly();
        const Terms done = Terms(results_).subspan(frame.first_result);
        const size_t next = frame.first_input + done.size();
        const Op op = frame.current.op();
        const bool is_decided = !done.empty() && (op == Op::And || op == Op::Or) &&
                                done.back().is_constant(op == Op::Or ? 1 : 0);
        if (is_decided) return finish(done.back(), done.back());
        if (next == inputs_.size()) return combine();

        const Term input = inputs_[next].atom;
        if (binds(op) && done.empty()) return results_.push_back(input);
        if (is_statement(frame.current)) {
            step_to_operand(facts_, frame.facts_mark, op, done);
        } else {
            facts_.restore(frame.facts_mark);
        }
        if (frame.is_refining && !done.empty())
            facts_.assume(done.size() == 1 ? done.front() : negation(done.front()));
        visit(input);
    }

    // For the common node, which adds no facts and is not decided early.
    void advance_plainly() {
        const size_t depth = frames_.size();
        for (size_t next =
                 frames_.back().first_input + (results_.size() - frames_.back().first_result);
             next < inputs_.size(); next++) {
            visit(inputs_[next].atom);
            if (frames_.size() != depth) return;
        }
        combine();
    }

    void combine() {
        Frame& frame = frames_.back();
        facts_.restore(frame.facts_mark);
        const Term current = frame.current;
        const Terms done = Terms(results_).subspan(frame.first_result);
        Term term;
        if (is_settled_sum(current)) {
            term = current;
        } else if (gathers(current) && is_linear(current)) {
            for (size_t i = 0; i < done.size(); i++) inputs_[frame.first_input + i].atom = done[i];
            term = canonical_.sum(current.type(), std::span(inputs_).subspan(frame.first_input));
        } else {
            term = canonical_.build(Head::of(current), done);
        }
        // Coefficients that overflow stay as they were written.
        if (!term) return finish(current, current);
        const bool has_new_atom =
            current.is(Op::Mul) && !is_scaled(current) && is_scaled(term) && !settled(term.left());
        const bool was_refining = frame.is_refining;
        clear(frame);
        if (has_new_atom) return begin(term);
        if (const Term result = settled(term)) return finish(term, result);
        if (!was_refining && is_worth_refining(term)) {
            frame.is_refining = true;
            refinements_++;
            return begin(term);
        }
        const bool is_fixed_early =
            term.is(Op::Var) || term.is(Op::Div) || term.is(Op::TDiv) || term.is(Op::Shr);
        if (const Term constant = is_fixed_early ? fixed_value(term) : Term())
            return finish(term, constant);
        conclude(term);
    }

    // The operands are done. A rule's result starts over, but through the main loop, not by a call.
    void conclude(Term term) {
        if (fires(term)) {
            restart_ = match_.result();
        } else if (term.is(Op::Mod) || term.is(Op::BitAnd)) {
            restart_ = fixed_value(term);
            if (!restart_) restart_ = fixed_remainder(term);
        }
        if (!restart_) finish(term, term);
    }

    // Both arms are evaluated, so a read in one must stay in bounds without the condition.
    bool is_worth_refining(Term term) const {
        if (!term.is(Op::Select)) return false;
        const auto [condition, then, otherwise] = Select::of(term);
        return refinements_ < deepest_refinement && !term.reads_memory() &&
               std::max(then.size(), otherwise.size()) <= largest_refined_arm &&
               (condition.variable_bits() & (then.variable_bits() | otherwise.variable_bits())) !=
                   0;
    }

    // With no facts, most `index` terms plainly have no bounds.
    bool is_unbounded(Term term) const {
        return facts_.scope() == ScopeId::NoFacts && term.elem() == Elem::Index &&
               !(term.contains(Op::Min) && term.contains(Op::Max)) &&
               !term.contains(bit(Op::Mod) | bit(Op::TRem) | bit(Op::Cast) | bit(Op::Select));
    }

    // Constant folding with the help of ranges: `x / 8`, where `x` runs from 8 to 15.
    Term fixed_value(Term term) {
        if (is_unbounded(term) || term.type().is_array() ||
            !(integers | only_bool).has(term.elem()))
            return {};
        Interval range = facts_.interval(term);
        if (term.is(Op::Mod)) range = narrowed(range, facts_.congruence(term));
        if (!range.is_point() || !range.within({lowest(term.elem()), highest(term.elem())}))
            return {};
        return decided(term, Scalar::wrapped(term.elem(), range.low));
    }

    // There `x % 8` is `x - 8`. With a quotient of 0 that is left to a rule.
    Term fixed_remainder(Term term) {
        if (!term.is(Op::Mod) || term.elem() != Elem::Index || !term.right().is(Op::Const) ||
            options_.collect == Collect::No || is_unbounded(term.left()))
            return {};
        const Interval divisor = facts_.interval(term.right());
        const Interval whole = apply(Op::Div, facts_.interval(term.left()), divisor) * divisor;
        if (!whole.is_point() || whole.low == 0 || whole.magnitude() > INT64_MAX) return {};
        const Term sum = term.left() - static_cast<int64_t>(whole.low);
        if (observer_) observer_({by_facts, term, sum});
        return sum;
    }

    Term decided(Term term, Scalar value) {
        const Term constant = term.context().constant(value, term.type().lanes);
        if (observer_) observer_({by_facts, term, constant});
        return constant;
    }

    bool fires(Term term) {
        if (!ruleset_.try_rules(match_, term)) return false;
        if (observer_) observer_({match_.rule(), term, match_.result(), match_.take_bindings()});
        if (--steps_left_ < 100) last_rules_.emplace(match_.rule());
        if (steps_left_ > 0) return true;
        throw Error({},
                    "the rules did not stop; still firing: " +
                        boost::join(std::exchange(last_rules_, {}), ", "),
                    "pleat-rules check finds rules that undo each other");
    }

    void clear(Frame& frame) {
        inputs_.resize(frame.first_input);
        results_.resize(frame.first_result);
        facts_.restore(frame.facts_mark);
        if (std::exchange(frame.is_refining, false)) refinements_--;
    }

    void finish(Term last, Term result) {
        Frame& frame = frames_.back();
        clear(frame);
        memo_.set(facts_.scope(), frame.original, result);
        if (last != frame.original) memo_.set(facts_.scope(), last, result);
        frames_.pop_back();
        results_.push_back(result);
    }

    const Ruleset& ruleset_;
    Facts& facts_;
    RulesetOptions options_;
    Canonicaliser canonical_;
    Match match_;
    // Rules see only canonical terms, so a top-down ruleset first runs a pass with no rules.
    std::unique_ptr<Ruleset> no_rules_;
    std::unique_ptr<Driver> preparer_;

    std::function<void(const Firing&)> observer_;
    Memo memo_;
    std::vector<Frame> frames_;
    std::vector<Summand> inputs_;
    std::vector<Term> results_;
    std::vector<Summand> open_;
    Term restart_;  // What the top frame goes on with.
    int refinements_ = 0;
    size_t steps_left_ = 0;
    std::set<std::string> last_rules_;
};

Rewriter::Rewriter(Context& context, const Ruleset& ruleset, Oracle& oracle)
    : driver_(std::make_unique<Driver>(context, ruleset, oracle)) {}
Rewriter::~Rewriter() = default;

Term Rewriter::operator()(Term term) {
    if (is_running_)
        throw Error({}, "a guard called the simplifier that was asking it, or a watcher did",
                    "put questions to the Reasoner that a guard is handed, or to another");
    is_running_ = true;
    BOOST_SCOPE_EXIT_ALL(this) {
        is_running_ = false;
    };
    return driver_->run_keeping_sharing(term);
}
void Rewriter::observe(std::function<void(const Firing&)> observer) {
    driver_->observe(std::move(observer));
}
void Rewriter::filter(MatchFilter filter) {
    driver_->filter(std::move(filter));
}

}  // namespace pleat
