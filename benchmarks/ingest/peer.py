"""Runs in LangChain's own environment: `peer.py FOLDER MODEL TOKENS`. Prints the chunks and the seconds."""

import json
import sys
import time
from pathlib import Path

from langchain_core.documents import Document
from langchain_huggingface import HuggingFaceEmbeddings
from langchain_qdrant import QdrantVectorStore
from langchain_text_splitters import RecursiveCharacterTextSplitter
from transformers import AutoTokenizer

folder, model, tokens = sys.argv[1:]
embeddings = HuggingFaceEmbeddings(model_name=model)
embeddings.embed_documents(["So that it is warm."] * 8)
splitter = RecursiveCharacterTextSplitter.from_huggingface_tokenizer(
    AutoTokenizer.from_pretrained(model), chunk_size=int(tokens), chunk_overlap=0
)

began = time.perf_counter()
documents = [Document(file.read_text(), metadata={"source": file.name}) for file in sorted(Path(folder).iterdir())]
chunks = splitter.split_documents(documents)
store = QdrantVectorStore.from_documents(chunks, embeddings, path="qdrant", collection_name="abstracts")
seconds = time.perf_counter() - began
print(json.dumps([store.client.count("abstracts").count, seconds]))
store.client.close()
