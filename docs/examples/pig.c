/* Pig, as in docs/games.md: roll (action 0) or hold (action 1). */
#include "selfplay_game.h"

typedef struct {
    int32_t target, turn, roller, at_stake, scores[2];
} Pig;

const char *selfplay_spec(selfplay_setting setting) {
    return "{\"interface\": 1, \"name\": \"pig\", \"state_size\": 24, \"observation\": [3],"
           " \"actions\": 2, \"max_steps\": 1000, \"chance_outcomes\": 6}";
}

void selfplay_start(void *state, selfplay_setting setting) {
    *(Pig *)state = (Pig){.target = (int32_t)setting("target", 20)};
}

int32_t selfplay_turn(const void *state) { return ((const Pig *)state)->turn; }

void selfplay_chance(const void *state, float *out) {
    for (int face = 0; face < 6; face++) out[face] = 1;
}

void selfplay_legal(const void *state, int32_t seat, bool *out) {
    out[0] = true;
    out[1] = ((const Pig *)state)->at_stake > 0;
}

static void hand_over(Pig *pig) {
    pig->at_stake = 0;
    pig->roller = 1 - pig->roller;
    pig->turn = pig->roller;
}

void selfplay_apply(void *state, int32_t seat, int32_t action, float *rewards) {
    Pig *pig = state;
    if (seat != SELFPLAY_CHANCE && action == 0) {
        pig->turn = SELFPLAY_CHANCE;
    } else if (seat != SELFPLAY_CHANCE) {
        pig->scores[seat] += pig->at_stake;
        hand_over(pig);
    } else if (action == 0) { /* a one */
        hand_over(pig);
    } else {
        pig->at_stake += action + 1;
        pig->turn = pig->roller;
        if (pig->scores[pig->roller] + pig->at_stake >= pig->target) {
            rewards[pig->roller] = 1;
            rewards[1 - pig->roller] = -1;
            pig->turn = SELFPLAY_OVER;
        }
    }
}

void selfplay_observe(const void *state, int32_t seat, float *out) {
    const Pig *pig = state;
    out[0] = (float)pig->scores[seat] / pig->target;
    out[1] = (float)pig->scores[1 - seat] / pig->target;
    out[2] = (float)pig->at_stake / pig->target;
}

const char *selfplay_action_name(int32_t seat, int32_t action) { return action ? "hold" : "roll"; }
