// Keeps in registers what the next iteration of a serial loop would load again. A chain's values
// live in a small array on the stack, at constant positions, which LLVM turns into registers.
#include <fmt/format.h>

#include <algorithm>

#include "passes/flat/chains.h"
#include "passes/flat/scratch.h"
#include "passes/passes.h"

namespace pleat {
namespace {

// The rest are for the loop's own arithmetic.
constexpr int carrying_quarters = 3;

// One chain's array: a slot for each link.
struct Slots {
    Scratch scratch;
    Type type;

    Term position(size_t link) const {
        Context& context = scratch.array.context();
        const Term first = context.index(static_cast<int64_t>(link) * type.lanes);
        return type.is_vector() ? ramp(first, context.index(1), type.lanes) : first;
    }
    Term get(size_t link) const { return scratch.get(position(link)); }
    Term set(size_t link, Term value) const { return scratch.set(position(link), value); }
};

class Carrier {
public:
    Carrier(Loop loop, Chains found)
        : context_(loop.variable.context()), loop_(loop), found_(std::move(found)) {}

    Term carry() {
        for (const Chain& chain : found_.chains) add(chain);
        shifts_.push_back(with_values(loop_.body));
        loop_.body = block(context_, shifts_);
        for (auto each = lets_.rbegin(); each != lets_.rend(); ++each)
            loop_.body = let(each->first, each->second, loop_.body);
        fills_.push_back(loop_.term());
        return if_then(loop_.range.begin < loop_.range.end,
                       with_scratch(arrays_, block(context_, fills_)));
    }

private:
    Term named(const std::vector<Term>& loads, Term value) {
        const Term name =
            context_.fresh(fmt::format("{}.value", array_of(loads.front()).name()), value.type());
        lets_.emplace_back(name, value);
        for (const Term each : loads) values_[each] = name;
        return name;
    }

    void add(const Chain& chain) {
        const Term first = chain.links.front().front();
        const int64_t size = std::ssize(chain.links) * first.type().lanes;
        const Slots slots{Scratch::beside(array_of(first), "carried", size), first.type()};
        const size_t last = chain.links.size() - 1;
        arrays_.push_back(slots.scratch);
        for (size_t i = 0; i <= last; i++) {
            fills_.push_back(slots.set(
                i, substitute(chain.links[i].front(), loop_.variable, loop_.range.begin)));
            const Term value = named(chain.links[i], slots.get(i));
            if (i > 0) shifts_.push_back(slots.set(i - 1, value));
        }
        if (chain.is_forwarded()) {
            forwarded_.try_emplace(chain.source[0], slots, last);
        } else {
            shifts_.push_back(slots.set(last, named(chain.source, chain.source[0])));
        }
    }

    Term with_values(Term statement) {
        if (is_unconditional(statement)) {
            std::vector<Term> operands;
            for (const Term each : statement.operands()) operands.push_back(with_values(each));
            return with_children(statement, operands);
        }
        const Term result = transform(
            statement, [](Term each) { return each.contains(Op::Load) && !each.is(Op::Prefetch); },
            [&](Term each) { return values_.contains(each) ? values_.at(each) : each; });
        for (const Term each : found_.spoiled_by[statement]) values_.erase(each);
        const auto forwarded = forwarded_.find(statement);
        if (forwarded == forwarded_.end()) return result;
        const auto& [slots, link] = forwarded->second;
        const Term stored =
            context_.fresh(fmt::format("{}.stored", array_of(result).name()), slots.type);
        return let(stored, Store::of(result).value,
                   block({with_operand(result, position_of(Op::Store, "value"), stored),
                          slots.set(link, stored)}));
    }

    Context& context_;
    Loop loop_;
    Chains found_;
    std::vector<Scratch> arrays_;
    std::vector<Term> fills_;                  // Before the loop.
    std::vector<std::pair<Term, Term>> lets_;  // At the top of its body,
    std::vector<Term> shifts_;                 // and then these.
    TermMap<Term> values_;
    TermMap<std::pair<Slots, size_t>> forwarded_;
};

class CarryPlanner {
public:
    explicit CarryPlanner(Compilation& compilation)
        : compilation_(compilation), around_{{}, aliased_arrays(compilation.pipeline.body)} {}

    Term visit(Term statement) {
        around_.loops.push_back(Loop::of(statement));
        const Term given = compilation_.rewrite_inside(statement, Op::For,
                                                       [&](Term inner) { return visit(inner); });
        around_.loops.pop_back();
        Loop loop = Loop::of(given);
        const bool is_asked = static_cast<bool>(loop.has(Attribute::Carry));
        const auto idle = [&](std::string_view reason) {
            if (is_asked) idle_.push_back({loop, reason});
            return given;
        };
        // Across an inner loop a register is worth more than the one load that it saves.
        if (!loop.is_serial() ||
            (!is_asked && (loop.has(Attribute::Tail) || loop.body.contains(Op::For))))
            return given;
        if (loop.body.contains(task_ops)) return idle("it starts or waits for a task");
        if (loop.range.extent().reads_memory()) return idle("its range reads an array");
        loop.body = without_pure_lets(loop);
        Chains found = find_chains(compilation_, loop, around_);
        if (found.chains.empty())
            return idle(
                "no load that is sure to run repeats the iteration before, in an array that the "
                "loop stores to at most once");
        if (const std::string reason = is_asked ? "" : objection(loop, found.chains);
            !reason.empty()) {
            remark(array_of(found.chains.front().source.front()), loop,
                   "carries nothing: " + reason);
            return given;
        }
        fit(loop, found.chains, is_asked);
        if (found.chains.empty()) return idle("its values do not fit the registers");
        loop.attributes = without_attribute(loop.attributes, Attribute::Carry);
        for (const Term each : find_all(loop.body, Op::Store)) served_.insert(array_of(each));
        return Carrier(loop, std::move(found)).carry();
    }

    // The directive is for all of a stage's loops, and is met if any of them carries.
    void report_idle_loops() {
        for (const auto& [loop, reason] : idle_) {
            const std::string text = fmt::format("carries nothing: {}", reason);
            bool is_unmet = false;
            for (const Term each : find_all(loop.body, Op::Store))
                is_unmet |= served_.insert(array_of(each)).second;
            is_unmet
                ? compilation_.warn(compilation_.pipeline.location_of(loop.variable),
                                    fmt::format("the loop '{}' {}", loop.variable.name(), text))
                : remark(loop.variable, loop, text);
        }
    }

private:
    struct Idle {
        Loop loop;
        std::string_view reason;
    };

    void remark(Term array, const Loop& loop, const std::string& text) {
        compilation_.remark(array, fmt::format("the loop '{}' {}", loop.variable.name(), text));
    }

    // So that positions can be compared, and can be computed before the loop.
    Term without_pure_lets(const Loop& loop) {
        if (std::ranges::all_of(find_all(loop.body, Op::Let),
                                [](Term each) { return Let::of(each).value.reads_memory(); }))
            return loop.body;
        return compilation_
            .map_children(loop.term(), [&](Term body) { return compilation_.simplify(body); })
            .last();
    }

    // Why carrying might slow the loop down; empty if it would not.
    std::string objection(const Loop& loop, const std::vector<Chain>& chains) {
        const std::vector<Term> all = post_order(loop.body);
        if (std::ranges::any_of(
                all, [](Term each) { return is_transcendental(each.op()) || each.is(Op::Extern); }))
            return "it calls a function, which would spill the registers";
        const auto keeps_llvm_out = [&](Term each) {
            if (each.type().is_vector() || each.is(Op::Check)) return true;
            if (!each.is(Op::Store)) return false;
            const Term next =
                substitute(Store::of(each).position, loop.variable, loop.variable + 1);
            return !compilation_.simplify(next - Store::of(each).position).is(Op::Const);
        };
        if (std::ranges::any_of(chains, &Chain::is_forwarded) ||
            std::ranges::any_of(all, keeps_llvm_out))
            return "";
        return "LLVM can vectorise it, which is faster";
    }

    // Longest first, and of two as long the earlier. What fits of a chain is its leading end.
    void fit(const Loop& loop, std::vector<Chain>& chains, bool is_asked) {
        std::ranges::stable_sort(chains, std::greater(),
                                 [](const Chain& each) { return each.links.size(); });
        const TargetTraits& target = compilation_.target;
        int left = target.vector_registers * carrying_quarters / 4;
        for (Chain& chain : chains) {
            const Term first = chain.links.front().front();
            // A scalar integer competes with the addresses, for registers that are fewer.
            const bool is_general = !first.type().is_vector() && !floats.has(first.elem());
            const int cost =
                is_general && !is_asked
                    ? 2
                    : (first.type().lanes * byte_width(first.elem()) + target.vector_bytes - 1) /
                          target.vector_bytes;
            const auto wanted = static_cast<int>(chain.links.size());
            const int kept = std::min(wanted, left / cost);
            left -= kept * cost;
            chain.links.erase(chain.links.begin(), chain.links.end() - kept);
            remark(array_of(first), loop,
                   fmt::format("carries {} of {} values of '{}'{}", kept, wanted,
                               array_of(first).name(),
                               kept < wanted ? ", for want of registers"
                                             : (chain.is_forwarded() ? ", from its store" : "")));
        }
        std::erase_if(chains, [](const Chain& each) { return each.links.empty(); });
    }

    Compilation& compilation_;
    Surroundings around_;
    std::vector<Idle> idle_;  // Those that are asked to carry, and do not.
    TermSet served_;          // The arrays that the others store to.
};

}  // namespace

void carry_loads(Compilation& compilation) {
    CarryPlanner planner(compilation);
    compilation.pipeline.body = compilation.rewrite(compilation.pipeline.body, Op::For,
                                                    [&](Term loop) { return planner.visit(loop); });
    planner.report_idle_loops();
}

}  // namespace pleat
