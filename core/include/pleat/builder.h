// Writes a program from terms. Link with pleat::core.
#pragma once

#include <pleat/reasoner.h>

#include <functional>

namespace pleat {

// Each call adds a declaration or a statement. The result is text, so that `Program` checks it as
// it does any other, and errors and remarks have a line to show. The Reasoner must outlive it.
class Builder {
public:
    enum class Level { Stages, Loops };

    class Array {
    public:
        // An element, to read or to assign to.
        Expr at(const std::vector<Expr>& coordinates) const;
        template <typename... Coordinates>
        Expr operator()(Coordinates... coordinates) const {
            return at({coordinates...});
        }

    private:
        friend class Builder;
        explicit Array(const Node* variable) : variable_(variable) {}
        const Node* variable_;
    };

    // From `begin` up to but not including `end`.
    struct Range {
        Expr begin;
        Expr end;
    };
    using Region = std::vector<Range>;
    using Body = std::function<void()>;

    Builder(Reasoner& reasoner, std::string_view name, Level level = Level::Stages);
    ~Builder();
    Builder(const Builder&) = delete;
    Builder& operator=(const Builder&) = delete;

    void input(Expr variable);
    // A variable in the shape that is no input is bound to that size.
    Array input(std::string_view name, std::string_view type, const std::vector<Expr>& shape);
    Array output(std::string_view name, std::string_view type, const std::vector<Expr>& shape);

    // Stops the program unless the condition holds.
    void check(Expr condition, std::string_view message);
    // Among stages, this defines an output or updates a stage.
    void assign(Expr element, Expr value);
    // Attributes are text, such as "parallel".
    void loop(Expr variable, Range range, const Body& body, std::string_view attributes = "");

    // For `Level::Stages`. Directives are text, such as "compute_root vectorize(x, 8)".
    Array stage(std::string_view name, const std::vector<Expr>& variables, Expr value);
    void schedule(Array stage, std::string_view directives);

    // For `Level::Loops`. The body of `produce` must fill whatever region it is handed.
    void branch(Expr condition, const Body& then, const Body& otherwise = {});
    void realize(std::string_view name, std::string_view type, const Region& region,
                 const std::function<void(Array)>& body, std::string_view attributes = "");
    void produce(Array array, const Region& region, const std::function<void(const Region&)>& body);

    std::string str() const;

private:
    struct State;
    std::unique_ptr<State> state_;
};

}  // namespace pleat
