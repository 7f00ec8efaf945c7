#include "passes/arrays/dot.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "passes/arrays/graph.h"

namespace pleat {
namespace {

class Drawing {
public:
    Drawing(Compilation& compilation, std::string_view title)
        : compilation_(compilation), title_(title), labels_(compilation.pipeline) {}

    std::string text;

    // Reads and checks inside an operation would only crowd the picture.
    void draw(const Body& body, const std::string& caption, bool is_top_level) {
        const auto is_shown = [&](Term item) {
            return !item.is(Op::Check) &&
                   (is_top_level || (item.is(Op::Bind) && is_array_op(value_of(item).op()) &&
                                     !value_of(item).is(Op::Running)));
        };
        if (std::ranges::none_of(body.items, is_shown)) return;
        const std::string prefix = fmt::format("{}{}", title_, clusters_++);
        text += fmt::format("  subgraph cluster_{} {{\n    label = \"{}\"\n", prefix, caption);
        const Graph graph(compilation_, body);
        for (size_t n = 0; n < graph.nodes.size(); n++) {
            const Graph::Node& node = graph.nodes[n];
            if (!is_shown(node.item)) continue;
            text += fmt::format("    {}_{} [label = \"{}\"{}]\n", prefix, n, description(node.item),
                                node.is_sweep ? ", shape = box" : "");
            for (const Edge& edge : node.before) {
                if (!is_shown(graph.nodes[edge.from].item)) continue;
                const char* style = edge.kind == Dependence::Elementwise
                                        ? "solid"
                                        : (edge.kind == Dependence::Update ? "dotted" : "dashed");
                text += fmt::format("    {0}_{1} -> {0}_{2} [label = \"{3}\", style = {4}]\n",
                                    prefix, edge.from, n, labels_.of(edge.through), style);
            }
            map_bodies(compilation_, node.item, [&](const Body& inner) {
                draw(inner, "inside " + labels_.of_item(node.item), false);
                return inner;
            });
        }
        text += "  }\n";
    }

private:
    std::string description(Term item) const {
        if (!item.is(Op::Bind))
            return fmt::format("{} {}", item.is(Op::Emit) ? "output" : "stage",
                               labels_.of_item(item));
        if (const Term value = value_of(item); !value.is(Op::Sweep))
            return fmt::format("{}: {}", labels_.of_item(item),
                               value.is(Op::Higher) ? value.name() : info(value.op()).spelling);
        std::vector<std::string> lines;
        const Sweep sweep = Sweep::of(item);
        for (const Term each : sweep.items) {
            if (binds_result_of(each, Op::Running)) lines.emplace_back("running");
        }
        for (const auto& [sink, binders] : sweep.sinks)
            lines.push_back(fmt::format("'{}': {}", labels_.of(variable_of(binders.front())),
                                        info(sink.op()).spelling));
        return fmt::format("{}", fmt::join(lines, "\\n"));
    }

    Compilation& compilation_;
    std::string_view title_;
    Labels labels_;
    int clusters_ = 0;
};

}  // namespace

std::string dot_cluster(Compilation& compilation, std::string_view title) {
    Drawing drawing(compilation, title);
    drawing.draw(top_level(compilation.pipeline), fmt::format("{} fusion", title), true);
    return drawing.text;
}

}  // namespace pleat
