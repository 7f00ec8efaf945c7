// The inner loop of a split runs over the original coordinates, from where the outer one says up to
// the end of the whole. So there is no tail to guard, unless it is reordered outside the outer one.
#include "passes/stages/nest_builder.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "core/compile/index_ranges.h"
#include "passes/analysis/entry.h"
#include "passes/stages/updates.h"

namespace pleat {
namespace {

// A loop as written, or one that a split or a fusion made.
struct Piece {
    std::vector<size_t> loops;        // The positions of the loops that it ends up as.
    std::optional<size_t> regrouped;  // By which split or fusion.
    std::optional<Range> range;
    Term value;
};

// The pieces of a split or a fusion.
struct Regrouping {
    size_t whole;
    size_t outer;
    size_t inner;
};

// A `let` or an `if` around nothing. It goes just inside the first loop, from its position on, in
// which all of its variables are bound.
struct Guard {
    size_t position;
    Term step;
};

bool has_range_that_can_fail(Term step) {
    if (!step.is(Op::For)) return false;
    const Term extent = Loop::of(step).range.extent();
    return extent.reads_memory() || !std::ranges::all_of(find_all(extent, Op::Mul), is_index_sum);
}

class NestBuilder {
public:
    NestBuilder(Compilation& compilation, const ScheduledDefinition& definition)
        : compilation_(compilation),
          definition_(definition),
          ranges_(definition.dimensions.size()) {}

    Term build(Terms steps, Term body) {
        make_pieces(steps);
        TermMap<Term> values;
        size_t loops = 0;
        size_t innermost = 0;
        for (const Term step : steps) {
            if (const auto test = If::match(step)) {
                guards_.push_back({innermost, if_then(substitute(test->condition, values), hole_)});
            } else if (const auto named = Let::match(step)) {
                values[named->variable] =
                    add_let(innermost, named->variable.name(), substitute(named->value, values));
            } else {
                const Loop loop = Loop::of(step);
                innermost = std::max(innermost, std::ranges::max(pieces_[loops].loops));
                values[loop.variable] = settle(loops++, {substitute(loop.range.begin, values),
                                                         substitute(loop.range.end, values)});
            }
        }
        return around(ordered_steps(), substitute(body, values));
    }

private:
    void make_pieces(Terms steps) {
        std::map<std::string, size_t, std::less<>> named;
        const auto add = [&](std::string_view name) {
            pieces_.emplace_back();
            return named[std::string(name)] = pieces_.size() - 1;
        };
        const auto use = [&](const std::string& name) {
            pieces_[named.at(name)].regrouped = regroupings_.size();
            return named.at(name);
        };
        for (const Term step : steps) {
            if (step.is(Op::For)) add(Loop::of(step).variable.name());
        }
        for (const Split& split : definition_.splits) {
            if (split.is_fusion()) {
                const size_t outer = use(split.outer);
                const size_t inner = use(split.inner);
                regroupings_.push_back({add(split.whole), outer, inner});
            } else {
                regroupings_.push_back({use(split.whole), add(split.outer), add(split.inner)});
            }
        }
        for (size_t position = 0; position < ranges_.size(); position++)
            pieces_[named.at(definition_.dimensions[position].name)].loops = {position};
        for (size_t i = regroupings_.size(); i-- > 0;) {
            const auto [whole, outer, inner] = regroupings_[i];
            if (definition_.splits[i].is_fusion()) {
                pieces_[outer].loops = pieces_[inner].loops = pieces_[whole].loops;
            } else {
                pieces_[whole].loops = pieces_[outer].loops;
                std::ranges::copy(pieces_[inner].loops, std::back_inserter(pieces_[whole].loops));
            }
        }
    }

    Term variable_at(size_t position) const {
        return loop_variable(stage_, definition_.dimensions[position].name);
    }

    Term new_variable(std::string_view hint) {
        const Term variable = loop_variable(stage_, fmt::format("{}.at{}", hint, unbound_.size()));
        unbound_.insert(variable);
        return variable;
    }

    Term add_let(size_t position, std::string_view hint, Term value) {
        const Term variable = new_variable(hint);
        guards_.push_back({position, let(variable, value, hole_)});
        return variable;
    }

    // Gives the piece its range, and returns its value.
    Term settle(size_t number, Range range) {
        Piece& piece = pieces_[number];
        piece.range = range;
        if (!piece.regrouped) {
            ranges_[piece.loops.front()] = range;
            return variable_at(piece.loops.front());
        }
        const Split& split = definition_.splits[*piece.regrouped];
        const Regrouping& pieces = regroupings_[*piece.regrouped];
        if (!split.is_fusion()) return settle_split(split, pieces, range);
        piece.value = new_variable(number == pieces.outer ? split.outer : split.inner);
        if (pieces_[pieces.outer].range && pieces_[pieces.inner].range)
            settle_fusion(split, pieces);
        return piece.value;
    }

    Term settle_split(const Split& split, const Regrouping& pieces, Range range) {
        // A version's factor is checked only where the version runs.
        const Term factor = definition_.condition && !split.factor.is(Op::Const)
                                ? max(split.factor, 1)
                                : split.factor;
        const Term zero = like(factor, 0);
        const bool is_nested = std::ranges::max(pieces_[pieces.outer].loops) <
                               std::ranges::min(pieces_[pieces.inner].loops);
        Term start = range.begin +
                     settle(pieces.outer, {zero, (range.extent() + factor - 1) / factor}) * factor;
        if (split.tail == TailStrategy::ShiftInwards && may_shift(split, pieces, is_nested))
            start = max(min(start, range.end - factor), range.begin);
        const bool is_whole = split.tail == TailStrategy::RoundUp;
        if (is_nested && split.tail != TailStrategy::Predicate)
            return settle(pieces.inner,
                          {start, is_whole ? start + factor : min(start + factor, range.end)});
        const Term value = start + settle(pieces.inner, {zero, factor});
        if (is_whole) return value;
        const size_t position = std::ranges::max(pieces_[pieces.whole].loops);
        const Term whole = add_let(position, split.whole, value);
        guards_.push_back({position, if_then(whole < range.end, hole_)});
        return whole;
    }

    // Two iterations that run at once must not store to one element, even the same value.
    bool may_shift(const Split& split, const Regrouping& pieces, bool is_nested) {
        for (const size_t position : pieces_[is_nested ? pieces.outer : pieces.whole].loops) {
            const Dimension& loop = definition_.dimensions[position];
            if (loop.attributes.empty() || kind_of(loop.attributes.front()) == Attribute::Unrolled)
                continue;
            compilation_.warn(split.where,
                              fmt::format("the tail of '{}' is guarded, not shifted inwards: two "
                                          "iterations of '{}' would store to one element at once",
                                          split.whole, loop.name));
            return false;
        }
        return true;
    }

    void settle_fusion(const Split& fusion, const Regrouping& pieces) {
        const Piece& outer = pieces_[pieces.outer];
        const Piece& inner = pieces_[pieces.inner];
        const Term rows = compilation_.simplify(max(outer.range->extent(), 0));
        const Term row = compilation_.simplify(max(inner.range->extent(), 0));
        if (uses(row, outer.value) || uses(rows, inner.value))
            throw Error(
                fusion.where,
                fmt::format("'{}' and '{}' cannot be fused: the length of one depends on the other",
                            fusion.outer, fusion.inner));
        const Term counter = settle(pieces.whole, {like(row, 0), rows * row});
        const size_t position = std::ranges::max(outer.loops);
        // The clamp changes nothing, but gives the value its bounds.
        const auto bind = [&](const Piece& piece, Term offset) {
            const auto [begin, end] = *piece.range;
            const Term value = compilation_.simplify(begin + offset);
            guards_.push_back({position, let(piece.value, max(min(value, end - 1), begin), hole_)});
        };
        bind(outer, counter / max(row, 1));
        bind(inner, counter % max(row, 1));
    }

    // Null if there is none.
    Term unbound_in(Terms expressions) const {
        for (const Term expression : expressions) {
            for (const Term each : find_all(expression, Op::Var)) {
                if (unbound_.contains(each)) return each;
            }
        }
        return {};
    }

    // An earlier test may be what keeps this one's reads in bounds.
    bool waits_for_a_test(const Guard& guard) const {
        const auto is_test = [](const Guard& each) { return each.step.is(Op::If); };
        return is_test(guard) && If::of(guard.step).condition.reads_memory() &&
               std::any_of(guards_.data(), &guard, is_test);
    }

    std::vector<Term> ordered_steps() {
        std::vector<Term> steps;
        for (size_t position = 0; position < ranges_.size(); position++)
            unbound_.insert(variable_at(position));
        const auto add_guards = [&](size_t position) {
            const auto is_ready = [&](const Guard& each) {
                return !waits_for_a_test(each) && each.position <= position &&
                       !unbound_in(own_expressions(each.step));
            };
            for (auto next = std::ranges::find_if(guards_, is_ready); next != guards_.end();
                 next = std::ranges::find_if(guards_, is_ready)) {
                for (const Term each : bound_variables(steps.emplace_back(next->step)))
                    unbound_.erase(each);
                guards_.erase(next);
            }
        };
        for (size_t position = 0; position < ranges_.size(); position++) {
            steps.push_back(loop_at(position));
            unbound_.erase(variable_at(position));
            add_guards(position);
        }
        return steps;
    }

    Term loop_at(size_t position) {
        const Dimension& dimension = definition_.dimensions[position];
        const Range range = compilation_.simplify(ranges_[position]);
        if (const Term variable = unbound_in(std::array{range.begin, range.end}))
            throw Error(definition_.reordered.value_or(definition_.where),
                        fmt::format("the loop '{}' of '{}' cannot be reordered outside '{}', on "
                                    "which its range depends",
                                    dimension.name, stage_.name(), variable.name()));
        Term attributes = list(context_, dimension.attributes);
        if (definition_.carries && is_innermost_serial(position)) {
            attributes = appended(attributes, attribute(context_, Attribute::Carry));
            compilation_.pipeline.declared_at.try_emplace(variable_at(position),
                                                          *definition_.carries);
        }
        return Loop{variable_at(position), range, attributes, hole_}.term();
    }

    bool is_innermost_serial(size_t position) const {
        const auto is_serial = [](const Dimension& each) { return each.attributes.empty(); };
        const auto inner = std::span(definition_.dimensions).subspan(position);
        return is_serial(inner[0]) && std::ranges::none_of(inner.subspan(1), is_serial);
    }

    Compilation& compilation_;
    const ScheduledDefinition& definition_;
    Term stage_ = definition_.define.array;
    Context& context_ = stage_.context();
    Term hole_ = nothing(context_);
    std::vector<Piece> pieces_;
    std::vector<Regrouping> regroupings_;  // One for each of the definition's splits.
    std::vector<Range> ranges_;            // By position.
    std::vector<Guard> guards_;
    TermSet unbound_;
};

}  // namespace

Term scheduled_nest(Compilation& compilation, const ScheduledDefinition& definition, Terms steps,
                    Term body) {
    // What is outside every loop stays there.
    const auto first = std::ranges::find(steps, Op::For, &Term::op);
    Term loops = NestBuilder(compilation, definition).build({first, steps.end()}, body);
    // A range that moves outwards must not be computed where the loops that were around it are
    // empty.
    const auto last = std::find_if(steps.rbegin(), steps.rend(), has_range_that_can_fail);
    if (last != steps.rend() &&
        (definition.reordered || std::ranges::any_of(definition.splits, &Split::is_fusion)))
        loops = around(tests_of_entry({first, last.base() - 1}, {}), loops);
    return around({steps.begin(), first}, loops);
}

}  // namespace pleat
