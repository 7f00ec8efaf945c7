// A sweep's loops. A large one is cut into chunks that run on the thread pool. Each chunk has
// totals of its own, which are then combined in order; a scan first sums the chunks, to learn where
// each one starts. Each chunk also adds into accumulators of its own. Inside a chunk, plain
// arithmetic runs as vectors.
#include <algorithm>
#include <utility>

#include "passes/arrays/elements.h"
#include "passes/arrays/lower.h"
#include "passes/arrays/operators.h"
#include "passes/arrays/storage_plan.h"
#include "passes/arrays/sweep_strategy.h"

namespace pleat {
namespace {

constexpr int64_t most_unrolled_width = 8;

Values places_at(const Values& places, Term index) {
    Values rows = places;
    for (Term& each : rows) each = place_at(each, index);
    return rows;
}

class SweepLowerer {
public:
    SweepLowerer(Lowerer& lowerer, Term item)
        : lowerer_(lowerer),
          out_(lowerer.out),
          compilation_(lowerer.compilation),
          context_(item.context()),
          item_(item),
          sweep_(Sweep::of(item)),
          zero_(context_.index(0)),
          width_(lowerer.lowered(sweep_.width)) {}

    void run(const StoragePlan& plan) {
        SweepLoops loops{sweep_.items, {}, {}};
        std::vector<std::function<void()>> endings;
        for (const auto& [sink, binders] : sweep_.sinks) {
            if (sink.is(Op::Kept)) {
                endings.push_back(add_filter(loops, sink, binders));
                continue;
            }
            Values places;
            for (const Term binder : binders)
                places.push_back(lowerer_.place_for(
                    binder, plan, sink.is(Op::Scattered) ? array_of(sink) : Term()));
            if (const auto each = Each::match(sink))
                loops.writes.push_back({{}, sweep_.index, each->value, places.front(), true});
            if (const auto write = Scattered::match(sink))
                loops.writes.push_back({is_below(write->index, length_of(write->array)),
                                        write->index, write->value, places.front(), false,
                                        !strategy_.is_one_to_one(write->index)});
            if (sink.is(Op::Total) || sink.is(Op::Binned))
                loops.folds.push_back({sink, binders, places});
            endings.emplace_back([this, places, names = binders] { lowerer_.take(names, places); });
        }
        for (const Term each : loops.items) {
            if (binds_result_of(each, Op::Running))
                loops.folds.push_back({value_of(each), values_of(binders_of(each))});
        }
        const Term least = out_.may_be_parallel() ? strategy_.least_chunk(loops) : width_;
        const auto in_order = [&] {
            for (SweepFold& fold : loops.folds) start(fold, neutral_of(fold));
            out_.serially([&] { over(loops, {zero_, width_}); });
        };
        if (!out_.may_be_parallel() || compilation_.known(width_ <= least) ||
            !strategy_.can_be_split(loops)) {
            in_order();
        } else if (accumulators_.empty()) {
            in_parallel(loops, out_.chunks(width_, least));
        } else {
            // A few additions must not cost as much as the whole accumulator.
            out_.branch(
                least < width_, [&] { in_parallel(loops, out_.chunks(width_, least)); }, in_order);
        }
        for (const auto& ending : endings) ending();
    }

private:
    // A filter is a scan that counts, and a write at that count.
    std::function<void()> add_filter(SweepLoops& loops, Term sink, const Values& binders) {
        const Kept kept = Kept::of(sink);
        const Values operands = counting(kept.condition);
        const Term so_far = context_.fresh("kept", Elem::I64);
        loops.items.push_back(binding(so_far, array_op(Op::Running, operands)));
        const Term total = out_.scratch("count", {Elem::I64, {}});
        loops.folds.push_back({array_op(Op::Total, operands), {so_far}, {total}});
        Values places;
        for (size_t i = 0; i + 1 < binders.size(); i++) {
            Shape shape = shape_of(binders[i]);
            shape.front() = sweep_.width;
            const Term array = variable_of(binders[i]);
            const Term name = lowerer_.pinned.contains(array)
                                  ? context_.fresh(array.name(), binders[i].type())
                                  : array;
            places.push_back(out_.storage(name, {binders[i].elem(), lowerer_.lowered(shape)},
                                          Emitter::Storage::Program));
            loops.writes.push_back(
                {kept.condition, cast(Elem::Index, so_far - 1), kept.values[i], places.back()});
        }
        return [=, this] {
            const Term count =
                as_count(out_.held(cast(Elem::Index, total), binders.back().name()), width_);
            lowerer_.assign(binders.back(), count);
            for (size_t i = 0; i < places.size(); i++)
                lowerer_.assign(binders[i], slice(places[i], {zero_, count}));
        };
    }

    // What each place of the fold starts as.
    Values neutral_of(const SweepFold& fold) const {
        Values values = lowerer_.lowered(fold.neutral());
        for (Term& each : values)
            each = fold.term.is(Op::Binned) ? Replicate{lowerer_.lowered(fold.bins()), each}.term()
                                            : each;
        return values;
    }

    // Storage like the fold's, under any further leading sizes.
    Values scratch_for(const SweepFold& fold, const Shape& leading) {
        Values places = neutral_of(fold);
        for (size_t i = 0; i < places.size(); i++) {
            Layout layout = layout_of(places[i]);
            layout.shape.insert(layout.shape.begin(), leading.begin(), leading.end());
            places[i] = out_.scratch(variable_of(fold.binders[i]).name(), layout);
        }
        return places;
    }

    void store_all(const Values& places, const Values& values) {
        for (size_t i = 0; i < places.size(); i++) out_.store(places[i], values[i]);
    }

    void start(SweepFold& fold, const Values& values) {
        if (fold.places.empty()) fold.places = scratch_for(fold, {});
        store_all(fold.places, values);
    }

    // Loops.

    void iteration(const SweepLoops& loops, Term index) {
        lowerer_.assign(sweep_.index, index);
        Body body{loops.items, {}};
        Values wanted;
        for (const SweepWrite& write : loops.writes) {
            body.results.push_back(write.value);
            wanted.push_back(write.is_mapped ? place_at(write.place, index) : Term());
        }
        for (const SweepFold& fold : loops.folds) {
            if (!fold.is_scan()) body.results.push_back(fold.values().list);
        }
        lowerer_.run(body, {wanted}, [&](Term item, const StoragePlan& plan) {
            if (!binds_result_of(item, Op::Running)) return lowerer_.lower_item(item, plan);
            const SweepFold& scan = *std::ranges::find_if(loops.folds, [&](const SweepFold& each) {
                return each.is_scan() && each.binders.front() == binders_of(item).front();
            });
            lowerer_.combine_into(scan.function(), scan.places, lowerer_.lowered(scan.values()));
            lowerer_.take(scan.binders, scan.places);
        });
        for (const SweepFold& fold : loops.folds) {
            if (fold.is_scan()) continue;
            const Term bin =
                fold.term.is(Op::Binned) ? lowerer_.lowered(Binned::of(fold.term).index) : Term();
            const auto add = [&] {
                lowerer_.combine_into(fold.function(),
                                      bin ? places_at(fold.places, bin) : fold.places,
                                      lowerer_.lowered(fold.values()));
            };
            bin ? out_.branch(is_below(bin, lowerer_.lowered(fold.bins())), add) : add();
        }
        for (const SweepWrite& write : loops.writes) {
            const auto store = [&] {
                out_.store(place_at(write.place, lowerer_.lowered(write.index)),
                           lowerer_.lowered(write.value));
            };
            write.condition ? out_.branch(lowerer_.lowered(write.condition), store) : store();
        }
    }

    Term marked(Attribute kind, int64_t count) const {
        return attribute(context_, kind, {context_.index(count)});
    }

    void over(const SweepLoops& loops, Range range) {
        const std::string_view name = sweep_.index.name();
        const auto each = [&](Term index) { iteration(loops, index); };
        const Term extent = compilation_.simplify(range.extent());
        const bool is_innermost = std::ranges::all_of(loops.items, [](Term item) {
            return item.is(Op::Check) || binds_result_of(item, Op::Read);
        });
        if (is_innermost && extent.is(Op::Const) && extent.payload() > 0 &&
            extent.payload() <= most_unrolled_width)
            return out_.loop(name, range, each, marked(Attribute::Unrolled, extent.payload()));
        const int lanes = strategy_.lanes_for(loops);
        if (lanes == 0 || compilation_.known(extent < lanes)) return out_.loop(name, range, each);

        const Term groups = max(extent, 0) / lanes;
        out_.branch(0 < groups, [&] {
            SweepLoops wide = loops;
            for (SweepFold& fold : wide.folds) {
                fold.places = scratch_for(fold, {context_.index(lanes)});
                out_.loop(
                    "lane", {zero_, context_.index(lanes)},
                    [&](Term lane) { store_all(places_at(fold.places, lane), neutral_of(fold)); },
                    marked(Attribute::Vectorized, lanes));
            }
            out_.loop(name, {zero_, groups}, [&](Term group) {
                const auto in_lane = [&](Term lane) {
                    SweepLoops one = wide;
                    for (SweepFold& fold : one.folds) fold.places = places_at(fold.places, lane);
                    iteration(one, range.begin + group * lanes + lane);
                };
                out_.loop("lane", {zero_, context_.index(lanes)}, in_lane,
                          marked(Attribute::Vectorized, lanes));
            });
            for (size_t i = 0; i < wide.folds.size(); i++) {
                const SweepFold& fold = loops.folds[i];
                out_.loop(
                    "lane", {zero_, context_.index(lanes)},
                    [&](Term lane) {
                        lowerer_.combine_into(fold.function(), fold.places,
                                              places_at(wide.folds[i].places, lane));
                    },
                    marked(Attribute::Unrolled, lanes));
            }
        });
        out_.loop(name, {range.begin + groups * lanes, range.end}, each,
                  attribute(context_, Attribute::Tail));
    }

    // Runs a chunk, and leaves each of its totals in a row of `kept`. Scalars stay in registers
    // until the end.
    void chunk(SweepLoops loops, Range range, const std::vector<Values>& firsts,
               const std::vector<Values>& kept) {
        for (size_t i = 0; i < loops.folds.size(); i++) {
            SweepFold& fold = loops.folds[i];
            const bool is_in_place = !fold.is_scan() && std::ranges::all_of(kept[i], rank_of) &&
                                     !fold.term.is(Op::Binned);
            fold.places = is_in_place ? kept[i] : Values();
            start(fold, firsts[i]);
        }
        over(loops, range);
        for (size_t i = 0; i < loops.folds.size(); i++) {
            if (!loops.folds[i].is_scan()) store_all(kept[i], loops.folds[i].places);
        }
    }

    // Row c of a scan's partial results becomes its value before chunk c.
    void find_scan_starts(const SweepLoops& loops, const Emitter::Chunks& chunks,
                          const std::vector<Values>& partials) {
        SweepLoops sums;
        std::vector<Values> rows;
        std::vector<Values> firsts;
        for (size_t i = 0; i < loops.folds.size(); i++) {
            const SweepFold& scan = loops.folds[i];
            if (!scan.is_scan()) continue;
            sums.folds.push_back({array_op(Op::Total, scan.term.operands()), scan.binders});
            rows.push_back(partials[i]);
            store_all(places_at(partials[i], zero_), firsts.emplace_back(neutral_of(scan)));
        }
        if (sums.folds.empty()) return;
        Body needed{SweepStrategy::before_scans(loops.items).value_or(Values()), {}};
        for (const SweepFold& each : sums.folds) needed.results.push_back(each.values().list);
        sums.items = without_unused(context_, needed).items;
        out_.parallel(chunks, chunks.count - 1, [&](Term number, Range range) {
            chunk(sums, range, firsts, at_row(rows, number + 1));
        });
        out_.serially([&] {
            for (size_t i = 0; i < rows.size(); i++) {
                SweepFold& total = sums.folds[i];
                start(total, firsts[i]);
                out_.loop(
                    "chunk", {context_.index(1), chunks.count},
                    [&](Term number) {
                        lowerer_.combine_into(total.function(), total.places,
                                              places_at(rows[i], number));
                        store_all(places_at(rows[i], number), total.places);
                    },
                    attribute(context_, Attribute::Tail));
            }
        });
    }

    static std::vector<Values> at_row(std::vector<Values> partials, Term number) {
        for (Values& each : partials) each = places_at(each, number);
        return partials;
    }

    // Has the chunks keep each write that may collide, and gives what then makes those in order.
    std::vector<SweepWrite> postpone_writes(SweepLoops& loops) {
        std::vector<SweepWrite> postponed;
        const auto kept = [&](Term value) {
            Shape shape = lowerer_.lowered(shape_of(value));
            shape.insert(shape.begin(), width_);
            loops.writes.push_back(
                {{}, sweep_.index, value, out_.scratch("postponed", {value.elem(), shape}), true});
            return loops.writes.back().place;
        };
        for (const SweepWrite& write : std::exchange(loops.writes, {})) {
            if (write.may_collide) {
                postponed.push_back({{}, kept(write.index), kept(write.value), write.place});
            } else {
                loops.writes.push_back(write);
            }
        }
        return postponed;
    }

    void write_in_order(const SweepWrite& kept) {
        out_.loop(sweep_.index.name(), {zero_, width_}, [&](Term step) {
            const Term index = out_.held(place_at(kept.index, step));
            out_.branch(is_below(index, length_of(kept.place)), [&] {
                out_.store(place_at(kept.place, index), place_at(kept.value, step));
            });
        });
    }

    void add_to(Term place, Term addend) {
        if (rank_of(place) == 0) return out_.store(place, place + addend);
        out_.loop("bin", {zero_, length_of(place)},
                  [&](Term index) { add_to(place_at(place, index), place_at(addend, index)); });
    }

    void in_parallel(SweepLoops loops, const Emitter::Chunks& chunks) {
        const std::vector<SweepWrite> postponed = postpone_writes(loops);
        const Values shared = lowerer_.lowered(accumulators_);
        Values sums;
        for (const Term each : shared)
            sums.push_back(out_.scratch("sums", layout_of(Replicate{chunks.count, each}.term())));
        std::vector<Values> partials;
        partials.reserve(loops.folds.size());
        for (const SweepFold& fold : loops.folds)
            partials.push_back(scratch_for(fold, {max(chunks.count, 1)}));
        find_scan_starts(loops, chunks, partials);
        out_.parallel(chunks, chunks.count, [&](Term number, Range range) {
            const std::vector<Values> rows = at_row(partials, number);
            std::vector<Values> firsts = rows;
            for (size_t i = 0; i < firsts.size(); i++) {
                if (!loops.folds[i].is_scan()) firsts[i] = neutral_of(loops.folds[i]);
            }
            for (size_t i = 0; i < sums.size(); i++) {
                // Adding to a negative zero changes no float.
                const Elem elem = sums[i].elem();
                const Term zero = context_.constant(floats.has(elem) ? Scalar::rounded(elem, -0.0)
                                                                     : Scalar{elem, 0});
                lowerer_.assign(accumulators_[i], row(sums[i], number));
                out_.store(row(sums[i], number), filled(shape_of(shared[i]), zero));
            }
            chunk(loops, range, firsts, rows);
        });
        out_.serially([&] {
            for (const SweepWrite& each : postponed) write_in_order(each);
            for (size_t i = 0; i < sums.size(); i++) {
                lowerer_.assign(accumulators_[i], shared[i]);
                out_.loop("chunk", {zero_, chunks.count},
                          [&](Term number) { add_to(shared[i], row(sums[i], number)); });
            }
            for (size_t i = 0; i < loops.folds.size(); i++) {
                if (!loops.folds[i].is_scan()) gather(loops.folds[i], partials[i], chunks.count);
            }
        });
    }

    void gather(SweepFold& fold, const Values& partials, Term count) {
        start(fold, neutral_of(fold));
        const auto add_chunk = [&](Term number) {
            const Values rows = places_at(partials, number);
            if (!fold.term.is(Op::Binned))
                return lowerer_.combine_into(fold.function(), fold.places, rows);
            out_.loop("bin", {zero_, lowerer_.lowered(fold.bins())}, [&](Term bin) {
                lowerer_.combine_into(fold.function(), places_at(fold.places, bin),
                                      places_at(rows, bin));
            });
        };
        out_.loop("chunk", {zero_, count}, add_chunk, attribute(context_, Attribute::Tail));
    }

    Lowerer& lowerer_;
    Emitter& out_;
    Compilation& compilation_;
    Context& context_;
    Term item_;
    Sweep sweep_;
    Values accumulators_ = open_accumulators(item_);
    SweepStrategy strategy_{lowerer_, item_};
    Term zero_;
    Term width_;
};

}  // namespace

void lower_sweep(Lowerer& lowerer, Term item, const StoragePlan& plan) {
    SweepLowerer(lowerer, item).run(plan);
}

}  // namespace pleat
