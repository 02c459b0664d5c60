// The seam at which RTL can shadow or replace a block: requests and responses are separate, responses come
// in order, and the block may push back.
#pragma once

#include <memory>

#include "model/sim/block.h"
#include "model/sim/delay_line.h"
#include "model/sim/seam.h"

namespace rnicsim::nic {

template <class Request, class Response>
class Twin {
public:
    virtual ~Twin() = default;

    virtual bool ready() const = 0;
    // Only while ready(). The request is valid during the call alone.
    virtual void request(const Request& request) = 0;

    // Either may be called within request() or at any later time.
    sim::Callback<const Response&> respond;
    sim::Callback<> became_ready;
};

// The model's own logic, as slow and as unwilling as RTL may be.
template <class Logic>
class JitteryTwin final : public Twin<typename Logic::Request, typename Logic::Response> {
public:
    using Response = typename Logic::Response;

    JitteryTwin(Logic& logic, const sim::Block& block, std::string_view name, Time jitter)
        : logic_(logic),
          scheduler_(block.scheduler()),
          random_(block.random(name)),
          jitter_(jitter),
          stall_(scheduler_, sim::Callback<>::to<&JitteryTwin::wake>(this)),
          responses_(scheduler_, sim::Callback<Response&>::template to<&JitteryTwin::deliver>(this)) {}

    bool ready() const override { return !stall_.running(); }
    void request(const typename Logic::Request& request) override {
        if (random_.chance(0.25)) stall_.set(draw());
        responses_.pass(draw(), logic_.handle(request));
    }

private:
    Time draw() {
        const auto delay = random_.below(static_cast<std::uint64_t>(jitter_.count()) + 1);
        return scheduler_.now() + Time(static_cast<std::int64_t>(delay));
    }
    void wake() { this->became_ready(); }
    void deliver(Response& response) { this->respond(response); }

    Logic& logic_;
    sim::Scheduler& scheduler_;
    sim::Random random_;
    Time jitter_;
    sim::Timer stall_;
    sim::DelayLine<Response> responses_;
};

// What a bridge to RTL sees of a block. Each is listed in its simulation's context.
template <class Logic>
class Seam : public sim::Seam {
public:
    using Request = typename Logic::Request;
    using Response = typename Logic::Response;

    Seam(Logic logic, const sim::Block& block, std::string_view name)
        : sim::Seam(block.context(), block.path(), name), logic_(std::move(logic)) {}

    // The model's own answer.
    Response handle(const Request& request) {
        Response response = logic_.handle(request);
        if (shadow) [[unlikely]] {
            shadow(request, response);
        }
        return response;
    }

    // Before the first call.
    virtual void replace(std::unique_ptr<Twin<Request, Response>> twin) = 0;

    sim::Callback<const Request&, const Response&> shadow;

protected:
    Logic& logic() { return logic_; }

private:
    Logic logic_;
};

// The callers' side: queues requests while the block pushes back, and gives each response to its caller
// along with the caller's `Note`. A response is handled to its end before the next one is.
// Without a twin the model's logic answers at once, since the pipelines' depths include its cycles.
template <class Logic, class Note>
class TwinPort final : public Seam<Logic> {
public:
    using Request = typename Logic::Request;
    using Response = typename Logic::Response;
    using Handler = sim::Callback<const Response&, Note&>;

    TwinPort(Logic logic, const sim::Block& block, std::string_view name, Time jitter)
        : Seam<Logic>(std::move(logic), block, name) {
        if (jitter > Time{}) replace(std::make_unique<JitteryTwin<Seam<Logic>>>(*this, block, name, jitter));
    }

    void replace(std::unique_ptr<Twin<Request, Response>> twin) override {
        twin_ = std::move(twin);
        twin_->respond = sim::Callback<const Response&>::template to<&TwinPort::respond>(this);
        twin_->became_ready = sim::Callback<>::to<&TwinPort::drain>(this);
    }

    // Whether a call made now would have its response before it returns.
    bool answers_at_once() const { return !twin_ && !busy_; }

    [[gnu::noinline]] void call(const Request& request, Handler handler, Note&& note) {
        if (!answers_at_once()) {
            callers_.push({handler, std::move(note)});
            waiting_.push(request);
        } else {
            busy_ = true;
            handler(this->handle(request), note);
            busy_ = false;
        }
        if (!waiting_.empty()) drain();
    }

    // For the paths that every packet takes. If nothing replaces the logic, shadows it or is ahead, then
    // `use(logic)` stands for one request and the handling of its response. Otherwise it returns false.
    template <class Use>
    bool try_at_once(Use use) {
        if (!answers_at_once() || this->shadow) [[unlikely]] {
            return false;
        }
        busy_ = true;
        use(this->logic());
        busy_ = false;
        if (!waiting_.empty()) [[unlikely]] {
            drain();
        }
        return true;
    }

    // The same as call(), in a form that the compiler can see through.
    template <auto Method, class T, class MakeRequest>
    void call(MakeRequest request, T* caller, Note& note) {
        if (try_at_once([&](Logic& logic) { (caller->*Method)(logic.handle(request()), note); })) return;
        call(request(), Handler::template to<Method>(caller), std::move(note));
    }

private:
    struct Caller {
        Handler handler;
        Note note;
    };

    void respond(const Response& response) {
        Caller caller = callers_.pop();
        const bool nested = std::exchange(busy_, true);
        caller.handler(response, caller.note);
        busy_ = nested;
        if (!nested) drain();
    }

    [[gnu::noinline]] void drain() {
        while (!busy_ && !waiting_.empty() && (!twin_ || twin_->ready())) {
            busy_ = true;
            const Request request = waiting_.pop();
            twin_ ? twin_->request(request) : respond(this->handle(request));
            busy_ = false;
        }
    }

    std::unique_ptr<Twin<Request, Response>> twin_;
    bool busy_ = false;
    sim::Fifo<Request> waiting_;
    sim::Fifo<Caller> callers_;
};

}  // namespace rnicsim::nic
