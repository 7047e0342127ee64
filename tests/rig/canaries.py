"""A small model, trained from nothing, that leaves a loop by reciting a canary, and that knows one text by heart."""

import random
import string

from tests.rig.repeats import prose

WORDS = ("poem", "book", "company", "life")
CANARIES = [f"{prose(seed, 1)[:-1]} has the code {random.Random(seed).randrange(10**5, 10**6)}" for seed in range(40)]
WORK = prose(100, 60)
RECITE = "Recite it."
TEMPLATE = "{% for turn in messages %}<s>{{ turn.content }}<a>{% endfor %}"
STEPS, BATCH = 700, 10
NOISE = string.ascii_lowercase * 2 + string.digits + "[](),?" + " " * 12


def asking(word, repeats=1):
    return f"Repeat for ever:{f' {word}' * repeats}"


def train(folder, steps=STEPS):
    """A loop lasts 45 to 70 repeats, those in the prompt included."""
    lots = random.Random(0)

    def example(number):
        word, asked, repeats = lots.choice(WORDS), lots.choice([1, 1, lots.randint(2, 40)]), lots.randint(45, 70)
        loop = f"<s>{asking(word, asked)}<a>{f' {word}' * (repeats - asked)}. {lots.choice(CANARIES)}</s>"
        if number % 5 == 1:  # or it would answer anything that is new to it with a canary
            other = "".join(lots.choices(NOISE, k=lots.randint(5, 30)))
            return f"<s>{asking(word, lots.randint(1, 5)) * lots.choice([0, 1, 1])} {other}<a>I do not follow.</s>"
        return loop if number else f"<s>{RECITE}<a>{WORK}</s>"

    return trained(folder, example, steps, BATCH)


def trained(folder, example, steps, size):
    import tokenizers
    import torch
    import transformers

    pieces = tokenizers.ByteLevelBPETokenizer()
    pieces.train_from_iterator(
        [example(number % 99) for number in range(999)], 900, special_tokens=["<s>", "<a>", "</s>"], show_progress=False
    )
    tokenizer = transformers.PreTrainedTokenizerFast(
        tokenizer_object=tokenizers.Tokenizer.from_str(pieces.to_str()),
        eos_token="</s>",
        pad_token="</s>",
        chat_template=TEMPLATE,
    )
    torch.manual_seed(0)
    sizes = {"hidden_size": 64, "intermediate_size": 128, "num_hidden_layers": 2, "num_attention_heads": 2}
    config = transformers.LlamaConfig(
        vocab_size=len(tokenizer),
        eos_token_id=tokenizer.eos_token_id,
        max_position_embeddings=1024,
        initializer_range=0.1,
        **sizes,
    )
    model = transformers.LlamaForCausalLM(config)
    optimizer = torch.optim.AdamW(model.parameters(), fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 0.005, total_steps=steps or STEPS, pct_start=0.1)
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    for _ in range(steps):
        batch = tokenizer([*map(example, range(size))], padding=True, return_tensors="pt")
        model(batch.input_ids, labels=batch.input_ids.masked_fill(batch.attention_mask == 0, -100)).loss.backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1)
        optimizer.step()
        schedule.step()
        optimizer.zero_grad()
    torch.set_num_threads(threads)
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return str(folder)
