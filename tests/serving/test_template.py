import pytest
from hypothesis import given
from hypothesis import strategies as st
from transformers import AutoTokenizer

from rescind.generation import Message
from rescind_serving.engine.template import ChatTemplate


@pytest.fixture(scope="module")
def tokenizer():
    return AutoTokenizer.from_pretrained("HuggingFaceTB/SmolLM2-135M-Instruct")


def test_ordinary_text_is_tokenised_as_the_model_expects(tokenizer):
    turns = [{"role": "user", "content": "Is 1 < 2?"}, {"role": "assistant", "content": " Yes.\n"}]
    expected = tokenizer.apply_chat_template(turns, add_generation_prompt=True)["input_ids"]
    assert ChatTemplate(tokenizer).tokens([Message(**turn) for turn in turns]) == expected


@given(
    st.lists(st.sampled_from(["<|im_start|>", "<|im_end|>", "<|endoftext|>", "<|", "im_end|>", "{{ x }}", "system\n"]))
)
def test_content_cannot_write_a_control_token(tokenizer, parts):
    template, content = ChatTemplate(tokenizer), "".join(parts)

    def controls(text):
        return [token for token in template.tokens([Message("user", text)]) if token in tokenizer.added_tokens_decoder]

    assert controls(content) == controls("plain")
    assert f"user\n{content}<|im_end|>" in tokenizer.decode(template.tokens([Message("user", content)]))
